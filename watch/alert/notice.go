package alert

import (
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

var noticeHeadlines = map[string]string{
	store.NoticeLoginNeeded:         "its credentials do not work, so changes go unseen",
	store.NoticeLoginUnavailable:    "its login cannot be used just now, so changes go unseen",
	store.NoticeCertificateExpiring: "its certificate expires soon",
}

func composeNotice(alert store.Alert, d data) *message {
	notice := alert.Notice
	d.Types, d.Events, d.Summary = []string{notice.Type}, []report.Event{}, notice.Summary
	s := slack{Text: inert(d.Ref) + ": " + noticeHeadlines[notice.Type]}
	s.addPlain(d.Ref + ": " + notice.Summary)
	return &message{Type: notice.Type, Timestamp: alert.At, slack: s, Data: d}
}
