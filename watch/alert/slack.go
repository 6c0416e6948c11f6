package alert

import (
	"strings"
	"unicode"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

const (
	mostShown = 10
	// Slack refuses a section of over 3,000 characters, and escaping can make five of one.
	maxSection = 590
	maxName    = 80
	maxExcerpt = 400
)

// slack is what a Slack incoming webhook reads. It shows the blocks, and the text in notifications.
// Untrusted text is in plain_text blocks, where nothing is markup; the text has only the ref.
type slack struct {
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks"`
	Markdown    bool    `json:"mrkdwn"`
	UnfurlLinks bool    `json:"unfurl_links"`
}

type block struct {
	Type string    `json:"type"`
	Text blockText `json:"text"`
}

type blockText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

func forSlack(d data, news string) slack {
	s := slack{Text: inert(d.Ref) + ": " + news}
	s.addPlain(d.Ref + ": " + news + "\n" + d.Events[0].Window())
	shown := d.Events[:min(len(d.Events), mostShown)]
	for _, event := range shown {
		s.addPlain(describe(event))
	}
	if more := len(d.Events) + d.EventsOmitted - len(shown); more > 0 {
		s.addPlain("The history has " + text.Count(more, "more event") + " of this run.")
	}
	// An alert has only one run's changes, and perhaps not all of those, so it offers no fingerprint to approve.
	if d.Events[0].Kind == store.EventBaselineFailed {
		s.addPlain("To review it, run 'lookout approve --dry-run' with its name. That shows every change since the baseline, and the command that approves exactly that list.")
	}
	if d.ReportURL != nil {
		s.Blocks = append(s.Blocks, block{"section", blockText{Type: "mrkdwn", Text: "<" + strings.ReplaceAll(*d.ReportURL, "&", "%26") + "|Open the report>", Verbatim: true}})
	}
	return s
}

func (s *slack) addPlain(content string) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", "[://]", "@", "＠")
	s.Blocks = append(s.Blocks, block{"section", blockText{Type: "plain_text", Text: escape.Replace(text.Cap(content, maxSection)), Emoji: new(false)}})
}

func describe(e report.Event) string {
	headline := e.Headline(func(untrusted string) string { return text.Cap(untrusted, maxName) })
	return strings.TrimSpace("• " + headline + "\n    " + e.Excerpt(maxExcerpt))
}

// inert leaves nothing in a name that could be a mention, a link or markup, even for the services
// that take Slack's messages but read the text as Markdown.
func inert(name string) string {
	var text strings.Builder
	for _, r := range name {
		switch {
		case r == '.' || r == '。':
			text.WriteString("[.]")
		case r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-/ ", r):
			text.WriteRune(r)
		default:
			text.WriteRune(r - '!' + '！') // its full-width form
		}
	}
	return text.String()
}
