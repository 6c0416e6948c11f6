package main

import (
	"io"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	archived "github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

func TestAPortInUseIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var stderr strings.Builder
	status := run(t.Context(), &app{stdout: io.Discard, stderr: &stderr}, []string{"serve", "--data", t.TempDir(), "--listen", taken.Addr().String()})
	advice := "stop what is using it"
	if runtime.GOOS == "windows" {
		advice = "choose another address" // its sockets have error numbers of their own
	}
	if status != exitTrouble || !strings.Contains(stderr.String(), taken.Addr().String()) || !strings.Contains(stderr.String(), advice) {
		t.Errorf("status %d: %s", status, &stderr)
	}
}

func TestAClientsLaunchKeepsTheArchivesInterval(t *testing.T) {
	o := archived.New(t)
	if err := o.Store.Schedule.Reschedule(t.Context(), time.Now(), time.Hour, store.Cooldown{Until: time.Now(), Backoff: time.Now()}); err != nil {
		t.Fatal(err)
	}
	o.Put(store.Listing{Ref: "acme/tides"}, testbed.NewServer(t).URL)

	serve := exec.CommandContext(t.Context(), "lookout", "serve", "--stdio", "--data", o.Dir)
	client, err := serve.StdinPipe()
	if err == nil {
		err = serve.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the endpoint has a run", func() bool { return o.Endpoint("acme/tides").State.RunID != "" })
	_ = client.Close()
	if err := serve.Wait(); err != nil {
		t.Errorf("when its client left: %v", err)
	}
	if interval, err := o.Store.Schedule.Interval(t.Context()); interval != time.Hour {
		t.Errorf("the interval is %s, %v", interval, err)
	}
}
