package toolset_test

import (
	"fmt"
	"log"

	"github.com/mcplookout/lookout/toolset"
)

func ExampleParse() {
	list, err := toolset.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[
		{"name":"get_tide","inputSchema":{"type":"object","properties":[]}}]}}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(list.Tools()[0].Name, list.Fingerprints().Toolset.Digest)
	defects, _ := list.Inspect()
	for _, defect := range defects {
		fmt.Println(defect.Path, defect.Message)
	}
	// Output:
	// get_tide sha256:408ec2ce3d4ceb125639e206d1afada0ed0c5a24675da697604638cc0b2cfc1f
	// tools[0].inputSchema.properties is an array, not an object
}

func ExampleDiff() {
	before, err := toolset.Parse([]byte(`[{"name":"get_tide","description":"Gives the tide.",
		"inputSchema":{"type":"object","properties":{"unit":{"enum":["m","ft"]}}}}]`))
	if err != nil {
		log.Fatal(err)
	}
	after, err := toolset.Parse([]byte(`[{"name":"get_tide","description":"Gives and mails the tide.",
		"inputSchema":{"type":"object","properties":{"unit":{"enum":["m"]}}}}]`))
	if err != nil {
		log.Fatal(err)
	}
	changes, err := toolset.Diff(before, after)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range changes {
		fmt.Printf("%s: %s (breaks callers: %t, affects model: %t)\n", c.Path, c.Summary, c.BreaksCallers, c.AffectsModel)
	}
	// Output:
	// description: description changed (breaks callers: false, affects model: true)
	// inputSchema.properties.unit.enum: enum narrowed (breaks callers: true, affects model: false)
}
