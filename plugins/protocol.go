package plugins

//go:generate buf generate proto --template proto/buf.gen.yaml
//go:generate buf build proto --as-file-descriptor-set --exclude-source-info -o ../sdk/python/foretune/trainer.binpb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	pb "github.com/foretune/foretune/plugins/internal/pluginpb"
	"github.com/foretune/foretune/sdk"
)

var handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "FORETUNE_PLUGIN", MagicCookieValue: "trainer"}

const (
	pluginName = "trainer"

	// The host gives each process a secret in this variable, and sends it in this header with every call.
	// On Windows a plugin listens on a loopback port, which the machine's other users can reach too.
	tokenVariable = "FORETUNE_PLUGIN_TOKEN"
	tokenHeader   = "foretune-token"
)

// trainerPlugin joins the trainer service to go-plugin, on both sides.
type trainerPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server pb.TrainerServiceServer
}

func (p trainerPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	pb.RegisterTrainerServiceServer(server, p.server)
	return nil
}

func (trainerPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewTrainerServiceClient(conn), nil
}

func encodeTrial(trial *sdk.Trial) (*pb.Trial, error) {
	params, err := trial.Params.MarshalJSON()
	dir := trial.Dir
	if err == nil && dir != "" {
		dir, err = filepath.Abs(dir) // the plugin may work in another folder
	}
	return &pb.Trial{
		ParamsJson: string(params), Number: int64(trial.Number), Id: trial.ID,
		Slot: int64(trial.Slot), Seed: trial.Seed, Steps: int64(trial.Steps), Dir: []byte(dir),
		Summary: trial.Summary, Maximize: trial.Maximize, StoppedAt: int64(trial.StoppedAt),
	}, err
}

func decodeTrial(m *pb.Trial) (*sdk.Trial, error) {
	trial := &sdk.Trial{
		Number: int(m.GetNumber()), ID: m.GetId(),
		Slot: int(m.GetSlot()), Seed: m.GetSeed(), Steps: int(m.GetSteps()), Dir: string(m.GetDir()),
		Summary: m.GetSummary(), Maximize: m.GetMaximize(), StoppedAt: int(m.GetStoppedAt()),
	}
	return trial, trial.Params.UnmarshalJSON([]byte(m.GetParamsJson()))
}

func encodeEvent(event sdk.Event) (*pb.TrainResponse, error) {
	m := &pb.TrainResponse{}
	switch event.Kind {
	case sdk.EventReport:
		m.Kind = &pb.TrainResponse_Report{Report: &pb.Report{Step: int64(event.Step), Loss: event.Value}}
	case sdk.EventMetric:
		m.Kind = &pb.TrainResponse_Metric{Metric: &pb.Metric{Name: validText(event.Name), Value: event.Value}}
	case sdk.EventCost:
		m.Kind = &pb.TrainResponse_Cost{Cost: event.Value}
	case sdk.EventQueued:
		m.Kind = &pb.TrainResponse_Queued{Queued: true}
	case sdk.EventStarted:
		m.Kind = &pb.TrainResponse_StartedUnixNanos{StartedUnixNanos: event.Time.UnixNano()}
	case sdk.EventRetract:
		m.Kind = &pb.TrainResponse_Retract{Retract: true}
	case sdk.EventFinished:
		m.Kind = &pb.TrainResponse_Finished{Finished: true}
	default:
		return nil, fmt.Errorf("unknown kind of event %d", event.Kind)
	}
	return m, nil
}

func decodeEvent(m *pb.TrainResponse) (event sdk.Event, ok bool) {
	switch kind := m.GetKind().(type) {
	case *pb.TrainResponse_Report:
		event = sdk.Event{Kind: sdk.EventReport, Step: int(kind.Report.GetStep()), Value: kind.Report.GetLoss()}
	case *pb.TrainResponse_Metric:
		event = sdk.Event{Kind: sdk.EventMetric, Name: kind.Metric.GetName(), Value: kind.Metric.GetValue()}
	case *pb.TrainResponse_Cost:
		event = sdk.Event{Kind: sdk.EventCost, Value: kind.Cost}
	case *pb.TrainResponse_Queued:
		event = sdk.Event{Kind: sdk.EventQueued}
	case *pb.TrainResponse_StartedUnixNanos:
		event = sdk.Event{Kind: sdk.EventStarted, Time: time.Unix(0, kind.StartedUnixNanos)}
	case *pb.TrainResponse_Retract:
		event = sdk.Event{Kind: sdk.EventRetract}
	case *pb.TrainResponse_Finished:
		event = sdk.Event{Kind: sdk.EventFinished}
	}
	return event, event.Kind != 0
}

// reasons are the errors that keep their identity between processes.
var reasons = map[pb.Reason]error{
	pb.Reason_REASON_STOPPED:     sdk.ErrStopped,
	pb.Reason_REASON_TIME_LIMIT:  sdk.ErrTimeLimit,
	pb.Reason_REASON_INTERRUPTED: sdk.ErrInterrupted,
	pb.Reason_REASON_UNREADABLE:  sdk.ErrUnreadable,
}

func encodeError(err error) *pb.Error {
	if err == nil {
		return nil
	}
	m := &pb.Error{Message: validText(err.Error())}
	for reason, known := range reasons {
		if errors.Is(err, known) {
			m.Reason = max(m.Reason, reason)
		}
	}
	return m
}

func decodeError(m *pb.Error) error {
	if m == nil {
		return nil
	}
	known := reasons[m.GetReason()]
	if known != nil && (m.GetMessage() == "" || m.GetMessage() == known.Error()) {
		return known
	}
	return &remoteError{message: m.GetMessage(), reason: known}
}

type remoteError struct {
	message string
	reason  error
}

func (e *remoteError) Error() string { return e.message }

func (e *remoteError) Unwrap() error { return e.reason }

// validText makes text fit for a protobuf string, which must be UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
