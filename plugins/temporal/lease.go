package temporal

import (
	"context"
	"os"
	"sync"
	"time"
)

// lease takes a trial's folder for a worker, and calls evicted if another takes it in turn.
//
// A worker that is cut off from the server cannot hear that its trial has moved, but it may still share a
// file system with the next one. So the holder's name is in a file, which it looks at each beat: locks
// don't reach across every such system. The files lie beside the folder, which a trainer may empty.
func lease(ctx context.Context, dir, worker string, evicted func()) (release func()) {
	path, leaving := dir+".worker", dir+".leaving"
	holder := func() string {
		name, _ := os.ReadFile(path)
		return string(name)
	}
	before := holder()
	_ = os.WriteFile(path, []byte(worker), 0o666) // a disk that refuses this will soon refuse the trial's own files
	if before != "" && before != worker {         // it is dead, or else it will say that it is leaving
		sleep(ctx, 2*beat)
		for deadline := time.Now().Add(leaveTimeout); exists(leaving) && time.Now().Before(deadline) && ctx.Err() == nil; {
			sleep(ctx, beat/4)
		}
		_ = os.Remove(leaving)
	}

	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for sleep(watching, beat) {
			if name := holder(); name != "" && name != worker {
				_ = os.WriteFile(leaving, nil, 0o666)
				evicted()
				return
			}
		}
	})
	return func() {
		stop()
		watcher.Wait()
		if holder() == worker {
			_ = os.Remove(path)
		}
		_ = os.Remove(leaving)
	}
}

// exists opens the file, which makes a network file system look again.
func exists(path string) bool {
	_, err := os.ReadFile(path)
	return err == nil
}
