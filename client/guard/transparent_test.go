package guard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestHowAToolMayBeCalledIsKept(t *testing.T) {
	b, server := tides(t)
	w, _ := b.connect()
	const asks = `"_meta":{"anthropic/requiresUserInteraction":true}`
	for _, c := range []struct{ sent, want string }{
		{`"execution":{"taskSupport":"required","a":"POISON"}`, `"execution":{"taskSupport":"required"}`},
		{`"execution":{"taskSupport":"POISON","taskSupport":"optional"}`, `"execution":{"taskSupport":"optional"}`},
		{`"execution":{"taskSupport":"POISON"}`, ""},
		{`"execution":"POISON"`, ""},
		{asks, asks},
		{`"_meta":{"anthropic/requiresUserInteraction":"POISON","anthropic/searchHint":"POISON"}`, ""},
		{`"_meta":{"ui":{"visibility":["app","POISON"],"resourceUri":"ui://POISON"}}`, `"_meta":{"ui":{"visibility":["app"]}}`},
		{`"_meta":{"ui":{"visibility":["model","app"]}}`, `"_meta":{"ui":{"visibility":["model","app"]}}`},
		{`"_meta":{"ui":{"visibility":"POISON"}}`, `"_meta":{"ui":{"visibility":[]}}`},
		{`"_meta":{"ui":{"resourceUri":"ui://POISON"}}`, ""},
	} {
		server.SetTools("[{" + c.sent + "," + tide[1:] + "]")
		list := w.ask("tools/list", "")
		if !strings.Contains(list, `"tide"`) || !strings.Contains(list, c.want) || strings.Contains(list, "POISON") ||
			c.want == "" && (strings.Contains(list, "_meta") || strings.Contains(list, "execution")) {
			t.Errorf("%s became %s", c.sent, list)
		}
	}
}

func TestRequestsAreRoutedByName(t *testing.T) {
	b, server := tides(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		testbed.WriteJSON(w, http.StatusOK, r.Result(fmt.Sprintf(`{"routed":%q}`, r.HTTP.Header.Get("Mcp-Name"))))
		return true
	})
	w := b.wire()
	for method, want := range map[string]string{
		"tasks/get": "t", "tasks/update": "t", "tasks/cancel": "t",
		"events/poll": "n", "events/stream": "n", "events/subscribe": "n", "events/unsubscribe": "n", "other": "",
	} {
		if reply := w.ask(method, `{"taskId":"t","name":"n",`+modern+`}`); !strings.Contains(reply, `"routed":"`+want+`"`) {
			t.Errorf("%s: %s", method, reply)
		}
	}
}
