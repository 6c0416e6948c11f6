package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/toolset"
)

// Withholding a name makes a server hard to find and looks like a charge, so it must not happen to real ones.
func TestNoRealRefOrAddressIsWithheld(t *testing.T) {
	views, seen := new(Views), 0
	var visit func(key string, v canon.Value)
	visit = func(key string, v canon.Value) {
		if key == "name" || key == "url" || key == "identifier" {
			if seen++; strings.Contains(views.ShowName(v.Text())+views.ShowURL(v.Text()), withheldPrefix) {
				t.Errorf("%s is withheld", v.Raw())
			}
		}
		for _, item := range v.Items() {
			visit("", item)
		}
		for _, field := range v.Fields() {
			visit(field.Key, field.Value)
		}
	}
	for _, file := range must(filepath.Glob(filepath.Join(testbed.Data(t, "registry"), "*.json"))) {
		visit("", must(canon.Parse(must(os.ReadFile(file)))))
	}
	if t.Logf("%d names and addresses", seen); seen < 1000 {
		t.Error("too few were read")
	}
}

func TestNoRealToolNamesAreWithheldFromASummary(t *testing.T) {
	for _, file := range must(filepath.Glob(filepath.Join(testbed.Data(t, "tools/lists"), "*.json"))) {
		list, err := toolset.Parse(must(os.ReadFile(file)))
		if err != nil {
			t.Fatal(err)
		}
		if summary := new(Views).summarise(list, 25); strings.Contains(summary, withheldPrefix) && len(hygiene.Scan(list)) == 0 {
			t.Errorf("%s: %s", filepath.Base(file), summary)
		}
	}
}

func TestTheLongestRealListIsPagedWhole(t *testing.T) {
	list := must(toolset.Parse(must(os.ReadFile(testbed.Data(t, "tools/lists/gitlab__individual.json")))))
	o := observatory.New(t)
	o.Watch(tides, must(canon.Parse(list.Marshal())).Get("tools").Raw())
	views, query, tools, pages := New(o.Ledger, Agents), ReportQuery{Target: tides}, 0, 1
	for ; ; pages++ {
		report := must(views.Report(t.Context(), query))
		if tools += len(report.Tools); sizeOf(report) > MaxJSON {
			t.Fatalf("a page of %d bytes", sizeOf(report))
		}
		if report.NextCursor == nil {
			break
		}
		query.Cursor = *report.NextCursor
	}
	if t.Logf("%d tools on %d pages", tools, pages); tools != list.Len() {
		t.Errorf("want %d tools", list.Len())
	}
}
