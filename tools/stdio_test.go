package tools_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/tools"
)

func TestABadLineOnStdioIsRefusedAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	o := observatory.New(t)
	in, client := io.Pipe()
	fromServer, out := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring}).ServeStdio(t.Context(), in, out)
	}()
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":`
	sized := func(size int) string { return ping + `"` + strings.Repeat("a", size-len(ping)-5) + `"}}}` }
	nested := func(depth int) string {
		return ping + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + "}}}"
	}
	answers := bufio.NewScanner(fromServer)
	for _, step := range []struct{ line, want string }{
		{sized(tools.MaxMessage + 1), "larger than 256 KiB"},
		{sized(10 * tools.MaxMessage), "larger than 256 KiB"},
		{"\n \r\n" + sized(tools.MaxMessage) + "\r", `"result":{}`},
		{nested(129), "more than 128 deep"},
		{nested(128), `"result":{}`},
		{"[" + nested(4) + "]", "batches are refused"},
		{"hello", `{"jsonrpc":"2.0","error":{"code":-32700,`},
		{"[hello", "-32700"},
		{nested(4) + "}", "-32700"},
		{`{"id":1}`, `{"jsonrpc":"2.0","error":{"code":-32600,`},
		{ping + `"\"` + strings.Repeat("[", 200) + `"}}}`, `"result":{}`},
	} {
		must(io.WriteString(client, step.line+"\n"))
		if !answers.Scan() || !strings.Contains(answers.Text(), step.want) {
			t.Fatalf("%.80q got %q, want %s", step.line, answers.Text(), step.want)
		}
	}
	if _ = client.Close(); <-ended != nil {
		t.Error("the end of the input is an error")
	}
}
