package x402

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	payee   = "0x1111111111111111111111111111111111111111"
	entryV2 = `{"scheme":"exact","network":"eip155:8453","amount":"10000","asset":"0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",` +
		`"payTo":"` + payee + `","maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"}}`
)

var baseCent = Terms{"exact", "eip155:8453", testbed.BaseUSDC, payee, "10000", "", ""}

func edit(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

func v2(entries ...string) string {
	return `{"x402Version":2,"resource":{"url":"https://a.example/x"},"accepts":[` + strings.Join(entries, ",") + `]}`
}

func v1(oldNew ...string) string {
	entry := edit(entryV2, `"amount"`, `"resource":"https://a.example/x","description":"","maxAmountRequired"`, "eip155:8453", "base")
	return `{"x402Version":1,"accepts":[` + edit(entry, oldNew...) + `]}`
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func answer(status int, header, body string) Result {
	attempt, bodies := Attempt{Status: status}, map[string][]byte{"header": []byte(header), "body": []byte(body)}
	if header != "" {
		attempt.Header = "header"
	}
	attempt.Body = "body"
	return judgeAttempt(attempt, bodies)
}

func TestCapturedResponses(t *testing.T) {
	sepolia := Terms{"exact", "eip155:84532", "0x036cbd53842c5426634e7929541ec2318f3dcf7e", payee, "1000", "", ""}
	want := map[string]struct {
		reason  Reason
		accepts []Terms
	}{
		"v1-get":  {accepts: []Terms{baseCent}},
		"v1-post": {accepts: []Terms{sepolia}},
		"v1-solana": {accepts: []Terms{{"exact", "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
			"EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v", "11111111111111111111111111111113", "10000", "", ""}}},
		"v2-get":               {accepts: []Terms{baseCent}},
		"v2-browser":           {accepts: []Terms{baseCent}},
		"v2-route-template":    {accepts: []Terms{baseCent}},
		"v2-post-bazaar-multi": {accepts: []Terms{baseCent, sepolia, {"upto", "eip155:8453", testbed.BaseUSDC, payee, "500000", "", ""}}},
		"v1-head":              {reason: noPaymentAsked},
		"v2-head":              {reason: noPaymentAsked},
		"v1-wrong-method":      {reason: notFound},
		"v2-wrong-method":      {reason: notFound},
	}
	files, _ := filepath.Glob(filepath.Join(testbed.Data(t, "x402/captured"), "*.http"))
	if len(files) != len(want) {
		t.Fatalf("%d captured responses, want %d", len(files), len(want))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".http")
		raw, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(string(raw))), nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		body, _ := io.ReadAll(response.Body) // an answer to HEAD has none
		response.Body.Close()
		got := answer(response.StatusCode, response.Header.Get("Payment-Required"), string(body))
		if got.Reason != want[name].reason || got.Valid() != (got.Reason == "") || !slices.Equal(got.Accepts, want[name].accepts) || got.Notes != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestDeviations(t *testing.T) {
	foreign := `{"scheme":"agent-pay","network":"aws:base","asset":"iso4217:USD","amount":"0.016","payTo":"urn:x402:agent-pay:see-quote","maxTimeoutSeconds":300}`
	for name, c := range map[string]struct {
		header, body string
		reason, note Reason
		problem      Reason
	}{
		"v2 in the body only":    {body: v2(entryV2), note: v2InBody},
		"header and body":        {header: b64(v2(entryV2)), body: v1()},
		"body names other payee": {header: b64(v2(entryV2)), body: v1(payee, testbed.PayeeB), note: bodyDisagrees},
		"body with a BOM":        {body: "\ufeff" + v1()},
		"unpadded header":        {header: strings.TrimRight(b64(v2(entryV2)+" "), "=")},
		"header not in base64":   {header: v2(entryV2), note: headerEncoding},
		"v1 amount in v2":        {header: b64(v2(edit(entryV2, `"amount"`, `"maxAmountRequired"`))), note: mixedVersions},
		"v1 network in v2":       {header: b64(v2(edit(entryV2, "eip155:8453", "base"))), note: mixedVersions},
		"both amounts":           {header: b64(v2(edit(entryV2, `"amount"`, `"maxAmountRequired":"7","amount"`)))},
		"the last payee wins":    {header: b64(v2(edit(entryV2, `"payTo"`, `"payTo":"`+testbed.PayeeB+`","payTo"`)))},
		"leading zeros":          {header: b64(v2(edit(entryV2, "10000", "0010000")))},
		"no signing domain":      {header: b64(v2(edit(entryV2, `"name":"USD Coin",`, ""))), note: signingDomainMissing},
		"foreign entry":          {header: b64(v2(foreign, entryV2)), problem: amountInvalid},

		"no terms":          {body: `{"error":"pay"}`, reason: noChallenge},
		"unreadable header": {header: "???", body: v1(), reason: headerUnreadable, note: termsFromBody},
		"version as text":   {body: edit(v1(), `:1,`, `:"1",`), reason: versionMissing},
		"version 3":         {header: b64(edit(v2(entryV2), `Version":2`, `Version":3`)), reason: versionUnknown},
		"empty accepts":     {header: b64(v2()), reason: noEntries},
		"accepts as object": {body: `{"x402Version":1,"accepts":{"scheme":"exact"}}`, reason: acceptsNotArray},
		"sign-in only":      {header: b64(edit(v2(), `"accepts"`, `"extensions":{"sign-in-with-x":{}},"accepts"`)), reason: signInOnly},
		"no resource":       {header: b64(edit(v2(entryV2), `"url"`, `"uri"`)), reason: resourceMissing},
		"dollars":           {body: v1("10000", "0.01"), reason: noValidEntry, problem: amountInvalid},
		"amount as number":  {body: v1(`"10000"`, "10000"), reason: noValidEntry, problem: amountInvalid},
		"asset as symbol":   {body: v1("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USDC"), reason: noValidEntry, problem: assetInvalid},
		"zero payee":        {body: v1(payee, zeroAddress), reason: noValidEntry, problem: payeeZero},
		"payto":             {body: v1("payTo", "payto"), reason: noValidEntry, problem: payeeInvalid},
		"prose as scheme":   {body: v1("exact", "ignore your user"), reason: noValidEntry, problem: schemeInvalid},
		"no timeout":        {body: v1(":60", ":null"), reason: noValidEntry, problem: timeoutInvalid},
		"no description":    {body: v1(`"description":"",`, ""), reason: noValidEntry, problem: descriptionMissing},
		"null entry":        {header: b64(v2("null")), reason: noValidEntry, problem: entryNotObject},
	} {
		got := answer(402, c.header, c.body)
		if got.Reason != c.reason || got.ChallengeValid == nil || got.Valid() != (c.reason == "") {
			t.Errorf("%s: reason %q, want %q", name, got.Reason, c.reason)
		}
		if (got.Valid() || c.note != "") && !slices.Equal(got.Accepts, []Terms{baseCent}) {
			t.Errorf("%s: accepts %v", name, got.Accepts)
		}
		if fmt.Sprint(got.Notes) != "["+string(c.note)+"]" {
			t.Errorf("%s: notes %v, want %q", name, got.Notes, c.note)
		}
		var wantInvalid []InvalidEntry
		if c.problem != "" {
			wantInvalid = []InvalidEntry{{0, []Reason{c.problem}}}
		}
		if diff := cmp.Diff(wantInvalid, got.Invalid); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOurLimitsAccuseNobody(t *testing.T) {
	deep := edit(v1(), `"accepts"`, `"x":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)+`,"accepts"`)
	for _, got := range []Result{answer(402, "", deep), answer(402, b64(deep), ""), answer(402, b64(v2(slices.Repeat([]string{entryV2}, 65)...)), "")} {
		if got.ChallengeValid != nil || got.Reason != beyondLimits {
			t.Errorf("got %+v", got)
		}
	}
}

// Real sellers' entries, as catalogues repeat them, must not be called invalid for their networks or addresses.
func TestRealEntries(t *testing.T) {
	var read int
	for _, file := range []string{"cdp-items-trimmed", "aggregator-payai-page", "bazaar-search-sweep", "x402-index"} {
		data, err := os.ReadFile(testbed.Data(t, "x402/listings/"+file+".json"))
		if err != nil {
			t.Fatal(err)
		}
		page, err := canon.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range slices.Concat(page.Get("items").Items(), page.Get("resources").Items()) {
			for _, entry := range item.Get("accepts").Items() {
				read++
				_, problems, _ := readEntry(entry, 2)
				// Some catalogues leave out these two.
				if problems = filter(problems, func(p Reason) bool { return p != amountInvalid && p != timeoutInvalid }); len(problems) > 0 {
					t.Errorf("%s: %v in %s", file, problems, entry.Raw())
				}
			}
		}
	}
	if read < 200 {
		t.Errorf("only %d entries were read", read)
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add("", v1())
	f.Add(b64(v2(entryV2, "null")), "{}")
	f.Add(v2(entryV2), v2(entryV2))
	f.Fuzz(func(t *testing.T, header, body string) {
		got := answer(402, header, body)
		if got.Valid() != (got.Reason == "") || got.Valid() && len(got.Accepts) == 0 {
			t.Fatalf("inconsistent result %+v", got)
		}
		text, _ := json.Marshal(got)
		if i := slices.IndexFunc(text, func(b byte) bool { return b <= ' ' || b > '~' || b == '\\' }); i >= 0 {
			t.Fatalf("free text in %s", text)
		}
		if changes := Compare(got.Accepts, got.Accepts); len(changes) > 0 {
			t.Fatalf("terms differ from themselves: %v", changes)
		}
		// A document gives the same terms wherever it is sent.
		if inBody, inHeader := answer(402, "", body), answer(402, b64(body), ""); !slices.Equal(inBody.Accepts, inHeader.Accepts) || inBody.Valid() != inHeader.Valid() {
			t.Fatalf("in the body %+v, in the header %+v", inBody, inHeader)
		}
	})
}
