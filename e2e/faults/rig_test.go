//go:build linux

// Package faults does to the built binary what the world does: a full disk, a lost database, a
// suspend, a signal. Each time, nothing committed may be lost, no server blamed, and service must resume.
package faults

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

const hosts = 4

// rig is an archive that tracks sound servers, each on a host of its own.
type rig struct {
	*harness.Lookout
	t    *testing.T
	mock *testbed.Server
	urls []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Lookout: harness.New(t), t: t, mock: testbed.NewServer(t)}
	for i := range hosts {
		r.urls = append(r.urls, testbed.OnHost(t, i, r.mock)+"/mcp")
	}
	return r
}

func (r *rig) track() {
	list := filepath.Join(r.t.TempDir(), "urls")
	testbed.Check(os.WriteFile(list, []byte(strings.Join(r.urls, "\n")), 0o600))
	r.Run("track", "--from", list)
}

// sweepFlags keep runs going all the time.
func sweepFlags() []string { return []string{"--interval", "1s", "--host-gap", "100ms"} }

// sweep tracks the servers, and serves until each has had a run.
func (r *rig) sweep() *harness.Process {
	r.track()
	server := r.Serve(sweepFlags()...)
	r.awaitRuns(server)
	return server
}

// start does not wait for the server to be ready.
func (r *rig) start() *harness.Process {
	address := harness.FreeAddress(r.t)
	server := harness.Start(r.t, r.Command(append([]string{"serve", "--listen", address}, sweepFlags()...)...))
	server.URL = "http://" + address
	return server
}

// awaitRuns waits for more runs to be stored and logged, and returns the size of the log.
func (r *rig) awaitRuns(server *harness.Process) (logged float64) {
	r.t.Helper()
	server.AwaitOK(server.URL + "/readyz")
	before := server.Metrics()
	server.Await("runs are stored and logged", func() bool {
		now := server.Metrics()
		logged = now["lookout_log_size"]
		return logged > before["lookout_log_size"]+before["lookout_log_queue_depth"]+hosts && now["lookout_probing_paused"] == 0
	})
	return logged
}

func awaitLog(server *harness.Process, text string) {
	server.Await("the log says "+text, func() bool { return strings.Contains(server.Output(), text) })
}

func ask(request *http.Request) (status int, body string) {
	response, err := http.DefaultClient.Do(request)
	testbed.Check(err)
	defer response.Body.Close()
	return response.StatusCode, string(testbed.Must(io.ReadAll(response.Body)))
}

func get(url string) (status int, body string) {
	return ask(testbed.Must(http.NewRequest(http.MethodGet, url, nil)))
}

// lookups ask about the first server in each way that there is.
func (r *rig) lookups(server *harness.Process) []*http.Request {
	return []*http.Request{
		harness.ToolCall(server.URL, "get_mcp_report", r.urls[0]),
		testbed.Must(http.NewRequest(http.MethodGet, server.URL+"/api/v1/report?target="+r.urls[0], nil)),
		testbed.Must(http.NewRequest(http.MethodGet, server.URL+"/servers/"+strings.TrimPrefix(r.urls[0], "http://"), nil)),
		testbed.Must(http.NewRequest(http.MethodGet, server.URL+"/readyz", nil)),
	}
}

func (r *rig) requireAnswers(server *harness.Process) {
	r.t.Helper()
	for _, request := range r.lookups(server) {
		if status, body := ask(request); status != http.StatusOK || request.URL.Path != "/readyz" && !strings.Contains(strings.ReplaceAll(body, "UNVERIFIED", ""), "VERIFIED") {
			r.t.Errorf("%s gave %d: %.300s", request.URL, status, body)
		}
	}
}

// requireErrors demands that no lookup passes for an answer, while the process still counts as alive.
func (r *rig) requireErrors(server *harness.Process) {
	done := make(chan struct{})
	lookups := r.lookups(server)
	for _, request := range lookups {
		go func() {
			defer func() { done <- struct{}{} }()
			if status, body := ask(request); status < 500 && !strings.Contains(body, `"isError":true`) {
				r.t.Errorf("%s gave %d: %.300s", request.URL, status, body)
			}
		}()
	}
	for range lookups {
		<-done
	}
	if status, _ := get(server.URL + "/healthz"); status != http.StatusOK {
		r.t.Errorf("/healthz gave %d", status)
	}
}

// finish waits for service to resume, stops it, and checks the archive.
func (r *rig) finish(server *harness.Process, loggedBefore float64) {
	r.t.Helper()
	r.awaitRuns(server)
	r.requireAnswers(server)
	if status := server.Terminate(); status != 0 {
		r.t.Errorf("exit status %d", status)
	}
	if lines := strings.Count(server.Output(), `"level":"error"`) + strings.Count(server.Output(), `"level":"warn"`); lines > 60 {
		r.t.Errorf("the log has %d warnings and errors", lines)
	}
	r.requireSound(loggedBefore)
}

// requireSound demands a whole archive, with a log of at least that size, that holds nothing against any server.
func (r *rig) requireSound(logged float64) {
	r.t.Helper()
	r.Run("fsck")
	ctx := r.t.Context()
	archive := testbed.Must(store.Open(ctx, store.Options{Dir: r.Data, PostgresURL: r.DB}))
	defer archive.Close()
	if size := testbed.Must(archive.Log.Head(ctx)).Size + testbed.Must(archive.Log.Private().Head(ctx)).Size; float64(size) < logged {
		r.t.Errorf("the log had %v leaves and has %d", logged, size)
	}
	if events := testbed.Must(archive.Events.Page(ctx, store.EventPage{Limit: 10})); len(events) > 0 {
		r.t.Errorf("there are events: %+v", events)
	}
	for _, e := range testbed.Must(archive.Endpoints.Page(ctx, 0, 100)) {
		for _, head := range testbed.Must(archive.Runs.Heads(ctx, e.ID, 10000)) {
			payload := string(testbed.Must(archive.Runs.ByID(ctx, e.ID, head.ID)).Payload)
			if !head.VantageFault && (head.Outcome != store.Qualified || !head.Signed() || strings.Contains(payload, "FAILED") || strings.Contains(payload, "RISK")) {
				r.t.Errorf("a run of %s holds something against it: %+v %s", e.URL, head, payload)
			}
		}
	}
}
