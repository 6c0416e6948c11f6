package probe

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	stderrKept      = 64 << 10
	stderrLines     = 20
	stderrLineRunes = 300
)

// tail reads a stream to its end, and keeps the last lines.
type tail struct {
	from *os.File
	kept []byte
	cut  bool
	done chan struct{}
}

func newTail(from *os.File) *tail {
	t := &tail{from: from, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		_, _ = io.Copy(t, from)
	}()
	return t
}

func (t *tail) Write(data []byte) (int, error) {
	if t.kept = append(t.kept, data...); len(t.kept) > 2*stderrKept {
		t.kept, t.cut = append(t.kept[:0], t.kept[len(t.kept)-stderrKept:]...), true
	}
	return len(data), nil
}

// close waits only briefly, since a process that has left its group may hold the stream open.
func (t *tail) close() string {
	select {
	case <-t.done:
	case <-time.After(exitTime):
	}
	_ = t.from.Close()
	<-t.done
	if t.cut { // the first line may start in the middle of a secret
		_, rest, _ := strings.Cut(string(t.kept), "\n")
		return rest
	}
	return string(t.kept)
}

var stderrPatterns = sync.OnceValue(func() (p struct{ colour, userinfo, named *regexp.Regexp }) {
	p.colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	p.userinfo = regexp.MustCompile(`://[^/\s@]+@`)
	p.named = regexp.MustCompile(`([\w-]+)(["']?\s*[:=]\s*["']?(?:Bearer |Basic )?| )([\w+/.~-]{8,}=*)`)
	return p
})

// presentable returns the end of a server's standard error, escaped, and without the secrets that
// the server was given or that it prints under a name such as "token".
func presentable(stderr string, opts Options) string {
	var given redact.Values
	given.AddEnv(opts.Env)
	for _, pair := range opts.Env {
		_, value, _ := strings.Cut(pair, "=")
		given.AddUnknown(value)
	}
	for _, word := range opts.Command[1:] {
		given.AddUnknown(word)
	}
	patterns := stderrPatterns()
	stderr = given.Remove(patterns.colour.ReplaceAllString(stderr, ""))

	var lines []string
	for _, line := range slices.Backward(strings.Split(stderr, "\n")) {
		// The frames of a stack trace would push its message out.
		if line = strings.TrimRight(line, " \t\r"); line == "" || strings.HasPrefix(line, "    at ") {
			continue
		}
		line = withoutNamedSecrets(patterns.userinfo.ReplaceAllString(line, "://"+redact.Echoed+"@"))
		if lines = append(lines, text.Cap(text.Escape(strings.ReplaceAll(line, "\r", " ")), stderrLineRunes)); len(lines) == stderrLines {
			break
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

func withoutNamedSecrets(line string) string {
	var clean strings.Builder
	for {
		at := stderrPatterns().named.FindStringSubmatchIndex(line)
		if at == nil {
			return clean.String() + line
		}
		name, value := line[at[2]:at[3]], line[at[6]:at[7]]
		clean.WriteString(line[:at[6]])
		// The value may itself be the name of the next one.
		line = line[at[6]:]
		var named redact.Values
		named.AddNamed(strings.Replace(name, "Bearer", "token", 1), value)
		if named.Remove(value) != value && strings.ContainsAny(value, "0123456789") {
			clean.WriteString(redact.Echoed)
			line = line[len(value):]
		}
	}
}
