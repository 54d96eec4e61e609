// Package temporal runs a study's trials on other machines, through a Temporal server.
//
// [Dial] gives the tuner a trainer that sends each trial away, and [Serve] makes any trainer a
// worker that takes them. Workers join and leave at any time. The tuner, a worker or the server
// can be killed in mid-trial without losing a result.
//
// A trial is one workflow of one activity. The tuner runs the workflow, so a result that arrives
// while the tuner is down waits for it, past the server's retention. A worker runs the activity, and its
// heartbeats carry the reports, so the history has a dozen events however long the curve is.
package temporal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/BurntSushi/toml"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/foretune/foretune/searchspace"
)

const (
	// protocol is part of every queue's name, so that builds which disagree on the messages never meet.
	protocol = "foretune1"
	// beat is how often a worker writes a trial's progress and the tuner reads it.
	// A report arrives within two beats, and a stop within one.
	beat = time.Second
	// slowBeat is the worker's pace when no report can stop the trial. Heartbeats are most of
	// what the server writes, and a slot idles while its next trial waits behind them.
	slowBeat = 2 * beat
	// A trial's heartbeats slow down as it ages, to one for each ageBeats of its age, and at most maxBeat apart.
	// Temporal Cloud bills each, and a stop that comes a thirtieth late costs little.
	ageBeats, maxBeat = 30, 30 * time.Second
	// identityPrefix marks a worker's name in the server's list of pollers.
	identityPrefix = "foretune-worker "
	// callTimeout bounds one call to the server, so that an outage is noticed while it lasts.
	callTimeout = 5 * time.Second
	// pollers lets trials that start or end together be handled together. The SDK's two take them in turn, while slots idle.
	pollers = 32
	// defaultLostAfter rides out a worker's hiccup, and still moves a trial within 30 s.
	defaultLostAfter = 20 * time.Second
	// minLostAfter leaves a healthy worker the time to write a beat, and the tuner to read it.
	minLostAfter = slowBeat + 3*beat
)

// Config names a study and its server. A worker takes a tuner's trials only if both have the same
// Study, Version and Space.
type Config struct {
	Study   string             // the study's name; required
	Version string             // a label for the trainer's code and data; only its hash is sent
	Space   *searchspace.Space // required; a worker refuses values outside it
	// Inputs holds, by name, a digest of anything else that results depend on, such as a script.
	// A worker leaves if it has one that the tuner has too, and they differ.
	Inputs map[string]string

	// Address and Namespace override Temporal's own settings: its TEMPORAL_* environment variables
	// and its configuration file. TLS and the API key come from those settings alone.
	Address, Namespace string

	// Timeout is each trial's time limit, or 0 for none. Give [Dial] the tuner's limit: it
	// goes with each trial, so that the worker enforces it even while the tuner is down.
	Timeout time.Duration
	// LostAfter is for [Dial]: how long a worker may be silent before its trials move. Zero means 20 s.
	LostAfter time.Duration

	// Slots is for [Serve]: how many trials the worker runs at once. Zero means one.
	Slots int
	// Dir is for [Serve]: the folder in which each trial gets its own. Empty gives trials no folder.
	Dir string

	// Logger hears of missing workers, moved trials and outages. Nil means [slog.Default].
	Logger *slog.Logger
}

// queue names the task queue on which the study's workers wait.
func (c Config) queue() (string, error) {
	if c.Study == "" || c.Space == nil {
		return "", errors.New("temporal: set Config.Study and Config.Space, by which workers find their study")
	}
	space, err := json.Marshal(c.Space)
	if err != nil {
		return "", err
	}
	return c.tunerQueue() + "-" + digest(c.Version, string(space)), nil
}

// tunerQueue names the task queue of the study's workflows.
// It doesn't depend on the space, so that a running trial outlives an edit of it.
func (c Config) tunerQueue() string {
	return protocol + "-" + c.Study
}

// digest is a short hash that is safe in a name or a path.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// A connection is what a tuner and a worker both hold.
type connection struct {
	client client.Client
	queue  string
	log    *slog.Logger
	server *outage
}

// connect reaches the server, and checks that the namespace exists and lets us in.
func connect(ctx context.Context, config Config) (connection, error) {
	queue, err := config.queue()
	if err != nil {
		return connection{}, err
	}
	options, err := config.clientOptions()
	if err != nil {
		return connection{}, err
	}
	logger := cmp.Or(config.Logger, slog.Default())
	options.Logger = log.NewStructuredLogger(slog.New(quiet{logger.Handler()}))

	c, err := client.DialContext(ctx, options)
	if err != nil {
		return connection{}, fmt.Errorf("cannot reach a Temporal server at %s: %w; check the address, TLS and API key, "+
			"or start a server with `temporal server start-dev --db-filename temporal.db`", options.HostPort, err)
	}
	conn := connection{c, queue, logger, &outage{address: options.HostPort, log: logger}}
	if err := conn.probe(ctx); err != nil {
		c.Close()
		return connection{}, fmt.Errorf("cannot use namespace %q of the Temporal server at %s: %w", options.Namespace, options.HostPort, err)
	}
	return conn, nil
}

// clientOptions lays the config over Temporal's own settings.
func (c Config) clientOptions() (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser's own message quotes the line, which may hold a key.
		err = fmt.Errorf("line %d of its configuration file is not valid TOML", syntax.Position.Line)
	}
	if err != nil {
		return options, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	options.HostPort = cmp.Or(c.Address, options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(c.Namespace, options.Namespace, client.DefaultNamespace)

	// After an outage a worker must be back before the tuner takes it for lost.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = beat
	options.ConnectionOptions.DialOptions = []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: callTimeout}),
	}
	return options, nil
}
