package packages

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
)

const (
	// fetchTimeout bounds a resolution, and again an installation.
	fetchTimeout  = 10 * time.Minute
	maxToolOutput = 16 << 20
)

// toolError is npm's or uv's own failure.
type toolError struct{ stdout, stderr string }

func (e *toolError) Error() string { return quotable(e.stderr) }

// runTool runs npm or uv in a folder of ours, where it finds the user's settings and no project's.
// The user's variables win over the defaults.
func runTool(ctx context.Context, dir string, defaults []string, tool string, args ...string) ([]byte, error) {
	return runToolWith(ctx, slices.Concat(defaults, os.Environ()), dir, tool, args...)
}

func runToolWith(ctx context.Context, env []string, dir, tool string, args ...string) ([]byte, error) {
	var stdout, stderr cappedBuffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &stdout, &stderr, time.Second
	cmd.Env = slices.Concat(env, []string{"NO_COLOR=1", "PWD=" + dir})
	err := cmd.Run()
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, failure(ToolMissing, "%s is not installed, or not on the PATH", tool)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case exited:
		return nil, &toolError{stdout.buffer.String(), stderr.buffer.String()}
	}
	return stdout.buffer.Bytes(), err
}

// RegistryEnv returns those of the user's variables that say where the command's package comes from,
// less any login. A runner that is started without them would run the public package of that name.
func (c Command) RegistryEnv() (env []string) {
	names := map[string]string{
		NPM:  `npm_config_(.*registry|userconfig|globalconfig)`,
		PyPI: `(uv|pip)_(index|(default|no)_index|(extra_)?index_url|index_strategy|find_links|config_file)|xdg_config_home`,
	}[c.Spec.Ecosystem]
	wanted, login := regexp.MustCompile(`(?i)^(`+names+`)=.`), regexp.MustCompile(`://[^/\s]*@`)
	for _, pair := range os.Environ() {
		if names != "" && wanted.MatchString(pair) {
			env = append(env, login.ReplaceAllString(pair, "://"))
		}
	}
	return env
}

type cappedBuffer struct{ buffer bytes.Buffer }

func (c *cappedBuffer) Write(data []byte) (int, error) {
	if c.buffer.Len()+len(data) > maxToolOutput {
		return 0, bytes.ErrTooLarge
	}
	return c.buffer.Write(data)
}

// quotable makes one line of a tool's message, without addresses: a private registry's may hold a token.
func quotable(message string) string {
	message = regexp.MustCompile(`\b[a-z+]+://[^\s'"`+"`"+`)]+`).ReplaceAllString(message, "(address)")
	return strings.TrimRight(text.Line(strings.NewReplacer("×", "", "╰─▶", "", "├─▶", "", "│", "", "error: ", "").Replace(message), 400), ".")
}

func containsAny(message string, phrases ...string) bool {
	message = strings.Join(strings.Fields(message), " ")
	for _, phrase := range phrases {
		if strings.Contains(message, phrase) {
			return true
		}
	}
	return false
}
