package chain

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/fetch"
)

func TestEachKindOfReplyHasItsRemedy(t *testing.T) {
	client := New(Options{URL: &url.URL{Scheme: "https", Host: "base.example"}})
	for _, c := range []struct {
		status     int
		body, says string
		remedy     remedy
	}{
		{200, `{"result":"0x2`, "EOF", waitAndSee},
		{200, ``, "EOF", waitAndSee},
		{200, `{"jsonrpc":"2.0","id":1}`, "no result", waitAndSee},
		{200, `<html>`, "not JSON-RPC", giveUp},
		{200, `{"result":"0x1","error":{"code":-32016}}`, "-32016", waitAndSee},
		{400, `{"error":{"code":-32602,"message":"wide range"}}`, "HTTP 400: wide range", narrow},
		{401, `{"error":"no"}`, "HTTP 401: Unauthorized", giveUp},
		{502, `{"result":"0x1"}`, "HTTP 502: Bad Gateway", waitAndSee},
	} {
		err := decode(&fetch.Response{Status: c.status, Body: []byte(c.body)}, new(quantity))
		if err == nil {
			t.Errorf("%d %s was taken for a result", c.status, c.body)
		} else if err = client.explain("eth_chainId", err); remedyFor(err) != c.remedy || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%d %s: remedy %d for %v", c.status, c.body, remedyFor(err), err)
		}
	}
}

func TestALogIsReadInAnyCaseAndOnlyIfWellFormed(t *testing.T) {
	upper := func(hex hash) string { return `"0x` + strings.ToUpper(string(hex[2:])) + `"` }
	sound := `{"address":` + upper(usdc) + `,"topics":[` + upper(transferTopic) + `,` + upper(topicOf(payeeA)) + `,` + upper(topicOf(payeeB)) +
		`],"data":"0x03E8","blockNumber":"0x1F","transactionHash":` + upper(transferTopic) + `,"logIndex":"0x0"}`
	var entry logEntry
	check(t, json.Unmarshal([]byte(sound), &entry))
	if got, ok := entry.payment(); !ok || got.Payer != payeeA || got.Payee != payeeB || got.Units != 1000 || got.Block != 31 || got.Transaction != transferTopic {
		t.Errorf("got %+v, %v", got, ok)
	}
	for field, values := range map[string][]string{
		"blockNumber": {`null`, `31`, `"31"`, `"0x"`, `"0x-1"`, `"0x10000000000000000"`},
		"data":        {`null`, `"0x3e8"`, `"0xzz"`},
		"address":     {`null`, `"0x01"`},
		"topics":      {`[null]`, `["0x"]`, `["` + usdc + `"]`},
	} {
		for _, value := range values {
			if json.Unmarshal([]byte(`{"`+field+`":`+value+`}`), new(logEntry)) == nil {
				t.Errorf("%s was read as a %s", value, field)
			}
		}
	}
}
