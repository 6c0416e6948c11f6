package probe

import (
	"bufio"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
)

// pipes is a run over a child process's standard input and output.
type pipes struct {
	*run
	process *process
	feed    *feed
	// started is set by the first answer, which ends the time allowed for starting.
	started    bool
	relaunched bool
}

func (r *run) overStdio() error {
	// The arguments may hold secrets, so only the program is named.
	r.record.Target = text.Line(filepath.Base(r.opts.Command[0]), 200)
	r.secrets.AddEnv(r.opts.Env)
	p := &pipes{run: r}
	if err := p.launch(); err != nil {
		return err
	}
	defer p.stop()
	r.link = p
	r.converse()
	return nil
}

func (p *pipes) launch() error {
	process, err := startProcess(p.opts)
	if err != nil {
		return err
	}
	metered := p.meter(process.stdout)
	lines := &lineReader{source: bufio.NewReader(metered)}
	p.process, p.started, p.deadline = process, false, time.Now().Add(p.opts.Budget.Start)
	p.feed = newFeed(func() ([]byte, error) {
		metered.read = 0
		line, err := lines.next()
		if err != nil && (!errors.Is(err, io.EOF) || !balanced(line)) {
			return nil, err // the line was cut off
		}
		return process.rewrite(line), err
	})
	return nil
}

func (p *pipes) stop() {
	if p.process != nil {
		p.record.Stderr = presentable(p.process.stop(p.opts.Budget.Close), p.opts)
		p.feed.drain()
		p.process = nil
	}
}

func (p *pipes) send(m message, rep *reply) {
	rep.Transport = observation.Stdio
	sent, deadline := time.Now(), p.within(m.timeout)
	// If the write fails the process has gone, and the feed will say so.
	_ = p.process.stdin.SetWriteDeadline(deadline)
	_, _ = p.process.stdin.Write(append(m.body, '\n'))
	if m.id == 0 {
		return
	}
	p.await(p.feed, rep, sent, deadline)
	if p.settle(rep); rep.Failure == observation.NoAnswer {
		rep.Failure, rep.ExitCode = observation.ProcessExited, p.process.exitCode(p.opts.Budget.Close)
	}
	if rep.answered() && !p.started {
		p.started, p.deadline = true, time.Now().Add(p.opts.Budget.Run)
	}
}

// fallBack starts the server afresh, once: some die of a first message that is not initialize.
func (p *pipes) fallBack(failed *reply) bool {
	if p.relaunched || failed.Failure != observation.ProcessExited {
		return false
	}
	return p.reconnect()
}

// reconnect starts the server again, since the SDKs bind a process to its first handshake.
func (p *pipes) reconnect() bool {
	p.relaunched = true
	p.stop()
	return p.launch() == nil
}

// startOver starts again a server that was only slow to start, since initialize may have bound it to
// an older revision. Discover then has all the time that a start may take.
func (p *pipes) startOver(shaken *reply) (time.Duration, bool) {
	if !shaken.succeeded() || !p.offeredLate {
		return p.opts.Budget.Discover, !shaken.succeeded()
	}
	p.stop()
	return 0, p.launch() == nil
}
