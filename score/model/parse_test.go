package model

import (
	"strings"
	"testing"
)

func TestFaultyEvidenceIsExplained(t *testing.T) {
	grade := string(encode(t, Grade(flawless(X402)).Evidence))
	trust := string(encode(t, Trust(TrustEvidence{Liveness: new(Alive)}).Evidence))
	for _, c := range []struct{ file, old, new, want string }{
		{" \n", "", "", "the file is empty"},
		{"{\n\"model\": }", "", "", "not JSON: line 2"},
		{"[]", "", "", "expected one JSON object"},
		{"null", "", "", "expected one JSON object"},
		{"{}", "", "", `"model" is missing or null: it must be one of grade-1.0, trust-m1`},
		{`{"status":"unknown","grade":null,"trust":null}`, "", "", "holds no evidence"},
		{grade, "grade-1.0", "grade-2.0", `not "grade-2.0"`},
		{grade, `"x402"`, "\"\u202e\"", `"kind" must be one of mcp, x402, not "\u202e"`},
		{grade, `"archive_days":400`, `"archive_days":"400"`, `"archive_days" must be a whole number, 0 or more, not "400"`},
		{grade, `"payers":100`, `"payers":1.5`, `"payers" must be a whole number`},
		{grade, `"age_days":400`, `"age_days":-1`, `"age_days" must be a number, 0 or more, not -1`},
		{grade, `"age_days":400`, `"age_days":1e999`, `"age_days" must be a number`},
		{grade, `"age_days"`, `"age_day"`, `"age_day" is not a field`},
		{grade, `"QQQ`, `"QXQ`, "the letters Q, R and S"},
		{grade, `"docs"`, `"claimed"`, "a list drawn from namespace, domain, docs, artifact"},
		{grade, `"top_payer_share":0`, `"top_payer_share":35`, "a number from 0 to 1, not 35"},
		{grade, `"gone":false,`, "", `"gone" is missing`},
		{grade, `"terms_valid":true`, `"terms_valid":null`, `"terms_valid" is missing`},
		{`{"model":"grade-1.0","kind":"mcp","archive_days":7,"successful":3}`, "", "", `"recent" is missing`},
		{trust, "alive", "well", "one of alive, dormant, abandoned, archived, deleted"},
		{trust, `"dependencies_dead":0`, `"dependencies_dead":1`, "cannot be more than"},
		{trust, `"adoption_percentile":null`, `"adoption_percentile":101`, "from 0 to 100"},
	} {
		_, err := ParseEvidence([]byte(strings.Replace(c.file, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestEditedEvidenceReadsLikeClean(t *testing.T) {
	clean := string(encode(t, Grade(flawless(MCP)).Evidence))
	edited := strings.NewReplacer(`"archive_days":400,`, "\"archive_days\" : 400.0 , // a year\r\n", "}", ",} // end").Replace(clean)
	if want, got := recompute(t, []byte(clean)), recompute(t, []byte(edited)); string(want) != string(got) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAWholeAnswerGivesBothModels(t *testing.T) {
	answer := map[string]any{"status": "tracked", "grade": Grade(flawless(MCP)), "trust": Trust(TrustEvidence{ToolLists: 3})}
	evidence, err := ParseEvidence(encode(t, answer))
	if err != nil || evidence.Grade.Payers != 100 || evidence.Trust.ToolLists != 3 {
		t.Errorf("%+v, %v", evidence, err)
	}
}
