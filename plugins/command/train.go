package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/plugins/command/internal/series"
	"github.com/foretune/foretune/sdk"
)

// Train implements [sdk.Trainer]. The loss counts only if the program exits with status 0. When the trial is stopped
// or ctx is done, the program gets a polite signal and the grace period; Train returns once its whole process tree has ended.
//
// If the loss has no one reading, the error is [sdk.ErrUnreadable], and the next call for that
// folder reads the saved output under its own settings, rather than train again.
func (t *Trainer) Train(ctx context.Context, trial *sdk.Trial) (float64, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err := t.refuseSharing(); err != nil && trial.Slot > 0 {
		return 0, ours(err)
	}
	settings := t.settings(trial)
	if trial.Dir == "" {
		dir, err := os.MkdirTemp("", "foretune-trial-")
		if err != nil {
			return 0, ours(err)
		}
		defer os.RemoveAll(dir)
		scratch := *trial
		scratch.Dir = dir
		loss, _, err := t.run(ctx, &scratch, memo{Settings: settings, lesson: *cmp.Or(t.lesson.Load(), &lesson{})}, dir)
		if errors.Is(err, series.ErrUnclear) {
			err = fmt.Errorf("%w: %w", sdk.ErrUnreadable, err)
		}
		return loss, err
	}

	m, repeated := readMemo(trial.Dir), false
	if run := m.Unread; run != nil {
		if run.Program == t.programDigest(trial) {
			loss, err := t.reread(trial, run)
			if unclear := errors.Is(err, series.ErrUnclear); unclear && m.Settings != settings {
				memo{Settings: settings, Unread: run}.save(trial.Dir)
				return 0, t.unreadable(trial, run, err)
			} else if !unclear && !errors.Is(err, errNotSaved) {
				return loss, err
			}
			repeated = m.Settings == settings
		}
		if err := setAside(trial.Dir); err != nil {
			return 0, ours(err)
		}
		m = memo{}
	}
	m.Settings, m.lesson = settings, t.recall(trial)
	loss, run, err := t.run(ctx, trial, m, "")
	if !errors.Is(err, series.ErrUnclear) || repeated { // twice with nothing changed, so it may be this configuration's fault
		return loss, err
	}
	run.Program = t.programDigest(trial)
	memo{Settings: settings, Unread: run}.save(trial.Dir)
	return 0, t.unreadable(trial, run, err)
}

// run trains a trial that has a folder. That is removed if it is scratch, should this process be killed.
func (t *Trainer) run(ctx context.Context, trial *sdk.Trial, earlier memo, scratch string) (float64, *savedRun, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	job := &slurmJob{trial: trial, begun: time.Now()}
	log, err := process.OpenLog(trial.Dir)
	if err != nil {
		return 0, nil, ours(err)
	}
	defer log.Close()
	r, err := t.newReading(trial, earlier, log.Size() > 0, job.watch)
	if err != nil {
		return 0, nil, err
	}
	if r.stop = stop; t.from != nil {
		r.named.files.Skip(func(string) bool { return true })
	}

	run, written := &savedRun{From: log.Size(), Begun: time.Now()}, new(atomic.Int64)
	logged := [2]*wholeLines{{log: log, written: written}, {log: log, written: written}}
	program, name, err := t.start(trial, job, scratch, io.MultiWriter(logged[0], r.stream(0)), io.MultiWriter(logged[1], r.stream(1)))
	if err != nil {
		return 0, nil, err
	}
	program.Occupy(trial.Dir)
	var following sync.WaitGroup
	following.Go(func() { r.follow(program.Done()) })

	select {
	case <-program.Done():
	case <-ctx.Done():
	}
	signalled := false
	if !r.awaitEnd(program.Done(), context.Cause(ctx)) {
		signalled = true
		job.interrupt(program, name, t.config.Grace)
		program.Stop()
	}
	exit := program.Wait()
	if exit == nil && job.aborted.Load() {
		exit = errAborted
	}
	following.Wait()
	logged[0].flush()
	logged[1].flush()
	run.To, run.End, run.Took = run.From+written.Load(), time.Now(), job.end(program.Took())

	// A run that reached its end is whole, whatever it was told.
	ended := context.Cause(ctx)
	whole := exit == nil && (!signalled || errors.Is(ended, sdk.ErrStopped) && r.reachedEnd())
	result, err := r.close(whole)
	if whole {
		exit = r.death.err(name, r.reachedEndOf(result.Curve), trial.Steps > 0 && !r.reachedEndOf(result.Curve))
	}
	if whole && exit == nil {
		_ = trial.Send(sdk.Event{Kind: sdk.EventFinished})
	}
	err = cmp.Or(err, r.deliver(result))
	switch {
	case ended != nil && (signalled || exit != nil) && (!whole || exit != nil):
		return 0, run, ended
	case exit != nil:
		return 0, run, log.Explain(fmt.Errorf("%s: %w", filepath.Base(name), exit))
	case errors.Is(err, series.ErrUnclear) && r.printed.Named():
		return 0, run, err // which quotes the lines that matter
	case err != nil:
		return 0, run, log.Explain(err)
	}
	r.learn(result)
	return result.Loss, run, nil
}

// wholeLines writes one stream to the log a line at a time, so that the log reads as the two streams did.
type wholeLines struct {
	log     io.Writer
	written *atomic.Int64
	pending []byte
}

func (w *wholeLines) Write(p []byte) (int, error) {
	const maxPending = 64 << 10
	end := bytes.LastIndexAny(p, "\n\r") + 1
	if len(w.pending)+len(p) > maxPending && end == 0 {
		end = len(p)
	}
	if w.pending = append(w.pending, p[:end]...); end > 0 {
		w.write()
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), nil
}

// flush ends the last line.
func (w *wholeLines) flush() {
	if len(w.pending) > 0 {
		w.pending = append(w.pending, '\n')
		w.write()
	}
}

func (w *wholeLines) write() {
	n, _ := w.log.Write(w.pending)
	w.written.Add(int64(n))
	w.pending = w.pending[:0]
}

// start starts the program, and returns its name too.
func (t *Trainer) start(trial *sdk.Trial, job *slurmJob, scratch string, stdout, stderr io.Writer) (_ *process.Process, name string, err error) {
	config := process.Config{Dir: t.config.Dir, Grace: t.config.Grace, Stdout: stdout, Stderr: stderr, Scratch: scratch, KeepScratch: true}
	args, configured, err := t.Args(trial)
	if err != nil {
		return nil, "", err
	}
	env, err := t.prepare(trial, configured, isSrun(args[0]))
	if err != nil {
		return nil, "", ours(err)
	}
	if isSrun(args[0]) {
		config.Cleanup, args = nameJob(env, args[0], trial.Number), job.prepare(args, env)
	}
	if config.Env, err = process.Environ(env, t.config.GPUs, trial.Slot); err != nil {
		return nil, "", ours(err)
	}
	config.Command = args
	program, err := process.Start(config)
	if errors.Is(err, process.ErrGuard) {
		err = ours(err)
	}
	return program, args[0], err
}

// ours marks a failure that is not the trial's, such as a full disk. The study ends, and a resume runs the trial.
func ours(err error) error { return fmt.Errorf("%w: %w", sdk.ErrInterrupted, err) }

// prepare writes the trial's parameters into its folder, and returns the program's variables.
func (t *Trainer) prepare(trial *sdk.Trial, configured map[string]string, srun bool) (map[string]string, error) {
	dir, err := filepath.Abs(trial.Dir)
	if err != nil {
		return nil, err
	}
	params := t.params(trial)
	env := map[string]string{
		"FORETUNE_PARAMS":      params.json(),
		"FORETUNE_METRIC_NAME": t.config.Metric,
		"FORETUNE_TRIAL":       strconv.Itoa(trial.Number),
		"FORETUNE_TRIAL_DIR":   dir,
		"FORETUNE_TRIAL_SEED":  strconv.FormatInt(trial.Seed, 10),
		"COLUMNS":              "200", // on a pipe, Lightning's bar would take 80, and break a long name in two
	}
	maps.Copy(env, srunEnv)
	if t.config.Sweep {
		path := filepath.Join(dir, sweepFile)
		env["WANDB_SWEEP_PARAM_PATH"] = path
		if err := os.WriteFile(path, []byte(params.sweepConfig()+"\n"), 0o666); err != nil {
			return nil, err
		}
	}
	maps.Copy(env, configured)
	if err := t.prepareSources(dir, env, srun); err != nil {
		return nil, err
	}
	return env, os.WriteFile(filepath.Join(dir, paramsFile), []byte(params.json()+"\n"), 0o666)
}
