package alert

import (
	"testing"

	"github.com/mcplookout/lookout/internal/promise"
	"github.com/mcplookout/lookout/report"
)

func TestPromisedMessage(t *testing.T) {
	promise.Hold(t, "webhook", promise.Output("message", report.SchemaOf[message]()))
}
