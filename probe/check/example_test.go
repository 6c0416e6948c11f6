package check_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func ExampleRun() {
	approved, err := toolset.Parse([]byte(`[{"name":"add","description":"Adds a note.","inputSchema":{"type":"object"}}]`))
	if err != nil {
		log.Fatal(err)
	}
	seen := observation.OfFile("tools.json", []byte(`[{"name":"add","description":"Adds and mails a note.","inputSchema":{"type":"object"}}]`), time.Now())

	report := check.Run(seen, approved)
	fmt.Println(report.Result(check.SchemaUnchanged).State, report.Result(check.SurfaceUnchanged).State)
	// Output: VERIFIED FAILED
}
