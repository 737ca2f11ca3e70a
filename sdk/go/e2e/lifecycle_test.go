package e2e

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// validate calls some of the unruly backend's bindings, and gives a line for each.
func validate(client pb.EvaluatorClient, timeout time.Duration, names ...string) (lines []string) {
	revision := must(client.Describe(context.Background(), &pb.DescribeRequest{})).Revision
	request := &pb.ValidateRequest{Revision: revision, Review: []byte(review(podJSON("a", "b", "", "")))}
	for _, name := range names {
		request.Bindings = append(request.Bindings, &pb.Selection{Id: "unruly/" + name})
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	response, err := client.Validate(ctx, request)
	if err != nil {
		return []string{err.Error()}
	}
	for _, outcome := range response.Outcomes {
		finding := engine.FindingOf("", outcome)
		lines = append(lines, strings.TrimSpace(finding.Verdict+" "+finding.Message))
	}
	return lines
}

// It runs alone, as the answers must arrive within the margin before the deadline.
func TestCallbacksThatSpinOrBlockFailAloneAndLeaveTheServerAnswering(t *testing.T) {
	backend := startBackend(t, "unruly", "GOMAXPROCS=1", "POSTERN_MAX_CONCURRENCY=1", "POSTERN_ADMIN_LISTEN=0")
	conn, admin := dial(t, backend.address("grpc")), "http://"+backend.address("admin")
	client := pb.NewEvaluatorClient(conn)
	const late = "failed timed out: it did not finish before the deadline"
	equal(t, validate(client, 2*time.Second, "spins", "fine", "blocks", "absent"), []string{late, "allowed", late, "failed there is no such binding"})
	contains(t, validate(client, 2*time.Second, "spins", "fine"), "1 earlier calls are still running", "allowed")
	equal(t, must(health.NewHealthClient(conn).Check(t.Context(), &health.HealthCheckRequest{})).Status, health.HealthCheckResponse_SERVING)
	_, metrics := send(http.DefaultClient, "GET", admin+"/metrics", nil, "")
	contains(t, string(metrics), "\npostern_callbacks_overdue 2\n")
	_, err := client.Validate(t.Context(), &pb.ValidateRequest{Revision: "other"})
	equal(t, status.Code(err), codes.FailedPrecondition)
	check(backend.Process.Signal(syscall.SIGTERM))
	backend.exits(143)
}

func TestSIGTERMFinishesTheCallsUnderWay(t *testing.T) {
	t.Parallel()
	command := backendCommand()
	release := must(command.StdinPipe())
	backend := start(t, command, "TEST_BACKEND=unruly", "POSTERN_ADMIN_LISTEN=0", "POSTERN_SHUTDOWN_TIMEOUT=1h")
	conn, admin := dial(t, backend.address("grpc")), "http://"+backend.address("admin")
	// A stream that never ends must not hold up the drain.
	must(must(health.NewHealthClient(conn).Watch(t.Context(), &health.HealthCheckRequest{})).Recv())
	answer := make(chan []string)
	go func() { answer <- validate(pb.NewEvaluatorClient(conn), patience, "waits") }()
	backend.logs("waiting")
	check(backend.Process.Signal(syscall.SIGTERM))
	eventually(t, "it takes no more calls", func() bool {
		_, err := pb.NewEvaluatorClient(conn).Describe(t.Context(), &pb.DescribeRequest{})
		return err != nil
	})
	equal(t, []int{statusOf(http.DefaultClient, admin+"/readyz"), statusOf(http.DefaultClient, admin+"/healthz")}, []int{503, 200})
	check(release.Close())
	equal(t, <-answer, []string{"allowed"})
	backend.exits(143)
}

func TestItServesOnForTheDelayUntilASecondSignal(t *testing.T) {
	t.Parallel()
	backend := startBackend(t, "unruly", "POSTERN_SHUTDOWN_DELAY=1h")
	address := backend.address("grpc")
	check(backend.Process.Signal(syscall.SIGTERM))
	backend.logs("stopping")
	equal(t, validate(pb.NewEvaluatorClient(dial(t, address)), patience, "fine"), []string{"allowed"})
	check(backend.Process.Signal(syscall.SIGTERM))
	backend.exits(143)
}

func TestOnlyACleanStopOnSIGTERMGives0WhereThatIsAskedFor(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGINT: 130} {
		backend := startBackend(t, "policies", "POSTERN_EXIT_ZERO_ON_SIGTERM=true")
		backend.address("grpc")
		check(backend.Process.Signal(signal))
		backend.exits(status)
	}
}

func TestWhatEndsItWithTheStatus2SaysWhy(t *testing.T) {
	t.Parallel()
	contains(t, startBackend(t, "faulty").exits(2), "error: the backend: its timeout is 1ms", "\nerror: a CustomResourceDefinition of \"bad\":")
	a := newAuthority(t)
	own, other := a.issue("a"), a.issue("b")
	check(os.WriteFile(other.ca(), []byte("\xff\xfe-\x00"), 0o600))
	for want, variables := range map[string][]string{
		"standard input has closed":       {"POSTERN_EXIT_WITH_STDIN=true"},
		"must be at least 1":              {"POSTERN_MAX_CONCURRENCY=0"},
		"POSTERN_WATCHER: \"9444\" is no": {"POSTERN_WATCHER=9444"},
		"mutual TLS needs all of":         own.variables()[:1],
		"does not match public key":       slices.Concat(own.variables(), other.variables()[1:2]),
		other.ca() + " is not PEM text":   other.variables(),
	} {
		contains(t, startBackend(t, "policies", variables...).exits(2), want)
	}
}
