package entity

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSiteOf(t *testing.T) {
	for host, want := range map[string]Site{
		"api.Example.COM.":                       {Domain: "example.com"},
		"a.b.example.co.uk":                      {Domain: "example.co.uk"},
		"mcp.corp.internal":                      {Domain: "corp.internal"},
		"notvercel.app":                          {Domain: "notvercel.app"},
		"vercel.app.example.com":                 {Domain: "example.com"},
		"smithery.ai":                            {Domain: "smithery.ai"},
		"Tides.Vercel.App":                       {Platform: "vercel.app"},
		"tides.acme.workers.dev":                 {Platform: "workers.dev"},
		"tides.up.railway.app":                   {Platform: "up.railway.app"},
		"tides.railway.app":                      {Platform: "railway.app"},
		"server.smithery.ai":                     {Platform: "smithery.ai"},
		"x.execute-api.us-east-1.amazonaws.com.": {Platform: "execute-api.us-east-1.amazonaws.com"},
		"127.0.0.1":                              {}, "[::1]": {}, "::1": {}, "localhost": {}, "co.uk": {}, "": {},
	} {
		if got := SiteOf(host); got != want {
			t.Errorf("%q is %+v, want %+v", host, got, want)
		}
	}
	for _, platform := range platforms {
		if SiteOf("a.b."+platform).Platform == "" {
			t.Errorf("%s is not seen as a platform", platform)
		}
	}
}

func TestNamespace(t *testing.T) {
	for _, c := range []struct {
		ref, host, owner string
		want             bool
	}{
		{"com.acme/tides", "mcp.acme.com", "Acme", true},
		{"com.acme.labs/tides", "ACME.com", "acme", true},
		{"uk.co.acme/tides", "acme.co.uk", "acme", true},
		{"io.github.Acme/tides", "acme.github.io", "acme", true},
		{"com.acme/tides", "notacme.com", "acme-labs", false},
		{"com.acme/tides", "acme.com.example.org", "com", false},
		{"com.example.acme/tides", "acme.com", "acme", false},
		{"io.github.acme/tides", "other.github.io", "github", false},
		{"app.vercel.acme/tides", "other.vercel.app", "acme", false},
		{"com/tides", "acme.com", "", false},
	} {
		if namespace := NamespaceOf(c.ref); namespace.Covers(c.host) != c.want || namespace.Names(c.owner) != c.want {
			t.Errorf("%+v: covers %v, names %v", c, namespace.Covers(c.host), namespace.Names(c.owner))
		}
	}
}

func TestLocate(t *testing.T) {
	tides := Repository{Owner: "Acme", Name: "tides"}
	for _, address := range []string{
		"https://github.com/Acme/tides", " http://www.GitHub.com/Acme/tides/ ", "git+https://github.com/Acme/tides.git", "git@github.com:Acme/tides.git",
		"ssh://git@github.com/Acme/tides", "github.com/Acme/tides#readme", "github:Acme/tides", "https://github.com/Acme/tides/issues?q=1",
	} {
		if got, method, _ := Locate("com.acme/x", address, "./"); got != tides || method != Exact {
			t.Errorf("%q gives %+v by %s", address, got, method)
		}
	}
	if got, method, _ := Locate("io.github.Acme/tides", "", ""); got != tides || method != PrefixStrip {
		t.Errorf("a name gives %+v by %s", got, method)
	}
	if got, _, _ := Locate("com.acme/x", "https://github.com/Acme/tides/tree/main/src/a/", ""); got.Subfolder != "src/a" {
		t.Errorf("a folder's address gives %+v", got)
	}
	for _, address := range []string{
		"https://gitlab.com/acme/tides", "https://github.com.example.org/acme/tides", "https://example.org/github.com/acme/tides",
		"https://github.com/acme", "https://github.com/acme/..", "https://github.com/acme/a%2Fb", "tides",
	} {
		if got, _, ok := Locate("io.github.acme/tides", address, ""); ok {
			t.Errorf("%q gives %+v", address, got)
		}
	}
	if got, _, ok := Locate("com.acme/tides", "", ""); ok {
		t.Errorf("a domain's name gives %+v", got)
	}
}

func TestResolve(t *testing.T) {
	const tides = "github.com/acme/tides"
	for name, c := range map[string]struct {
		homepage string
		listings []string // "ref address subfolder", oldest first
		credited []string
	}{
		"the owner and an impostor":    {"", []string{"io.github.eve/x " + tides, "io.github.acme/x " + tides}, []string{"io.github.acme/x"}},
		"an impostor alone":            {"", []string{"io.github.eve/x " + tides}, nil},
		"an impostor in a subfolder":   {"", []string{"com.eve/x " + tides + " sub", "io.github.acme/x " + tides}, []string{"io.github.acme/x"}},
		"an impostor by the old name":  {"", []string{"com.eve/x github.com/old/tides", "io.github.acme/x " + tides}, []string{"io.github.acme/x"}},
		"the former owner":             {"", []string{"io.github.old/x github.com/old/tides"}, []string{"io.github.old/x"}},
		"the owner's subfolders":       {"", []string{"io.github.acme/a " + tides + " a", "io.github.acme/b " + tides + " b"}, []string{"io.github.acme/a", "io.github.acme/b"}},
		"the owner twice":              {"", []string{"io.github.acme/b " + tides + " a", "io.github.acme/a " + tides + " ./a/"}, []string{"io.github.acme/b"}},
		"declared before guessed":      {"", []string{"io.github.acme/tides", "io.github.acme/x " + tides}, []string{"io.github.acme/x"}},
		"listed before gone":           {"", []string{"io.github.acme/gone " + tides, "io.github.acme/x " + tides}, []string{"io.github.acme/x"}},
		"a domain alone":               {"", []string{"org.example/x " + tides}, []string{"org.example/x"}},
		"two domains without proof":    {"", []string{"org.example/x " + tides, "com.eve/x " + tides}, nil},
		"a domain of the owner's name": {"", []string{"com.eve/x " + tides, "com.acme/x " + tides}, []string{"com.acme/x"}},
		"two domains of that name":     {"", []string{"xyz.acme/x " + tides, "com.acme/x " + tides}, nil},
		"the homepage proves it":       {"docs.example.org/a", []string{"xyz.acme/x " + tides, "org.example/x " + tides}, []string{"org.example/x"}},
	} {
		var candidates []Candidate
		for i, listing := range c.listings {
			words := append(strings.Fields(listing), "", "")
			repository, method, _ := Locate(words[0], words[1], words[2])
			candidates = append(candidates, Candidate{
				Ref: words[0], Repository: repository, Method: method, Record: Record{1, "acme/tides", c.homepage},
				Published: time.Unix(int64(i), 0), Gone: strings.HasSuffix(words[0], "/gone"),
			})
		}
		for range 2 {
			var credited []string
			for i, resolution := range Resolve(candidates) {
				if resolution.Credited {
					credited = append(credited, candidates[i].Ref)
				}
				if resolution.Credited != (resolution.Reason == "") {
					t.Errorf("%s: %+v", name, resolution)
				}
			}
			if slices.Sort(credited); !slices.Equal(credited, c.credited) {
				t.Errorf("%s: credited %v, want %v", name, credited, c.credited)
			}
			slices.Reverse(candidates)
		}
	}
}

func TestResolutionSaysHowAndHowSurely(t *testing.T) {
	for listing, want := range map[[2]string]string{
		{"io.github.acme/x", "github.com/Acme/Tides"}: "exact high proven",
		{"io.github.acme/x", "github.com/acme/tides"}: "case-fold high proven",
		{"io.github.acme/tides", ""}:                  "prefix-strip medium proven",
		{"com.acme/x", "github.com/Acme/Tides"}:       "exact medium same-name",
		{"org.example/x", "github.com/Acme/Tides"}:    "exact low unproven",
	} {
		repository, method, _ := Locate(listing[0], listing[1], "")
		r := Resolve([]Candidate{{Ref: listing[0], Repository: repository, Method: method, Record: Record{ID: 1, FullName: "Acme/Tides"}}})[0]
		if got := r.Method + " " + r.Confidence + " " + r.Ownership; got != want {
			t.Errorf("%v: %s, want %s", listing, got, want)
		}
	}
}

func TestPackageClaims(t *testing.T) {
	acme := &Repository{Owner: "acme", Name: "tides"}
	for claim, want := range map[PackageClaim]bool{
		{Namespace: "io.github.acme", Name: "tides", Source: acme, Contested: true}: true,
		{Namespace: "com.acme", Name: "tides", Source: acme}:                        true,
		{Namespace: "io.github.eve", Name: "tides", Source: acme}:                   false,
		{Namespace: "com.eve", Name: "tides", Source: acme}:                         false,
		{Namespace: "io.github.acme", Name: "@acme/tides", Contested: true}:         true,
		{Namespace: "io.github.eve", Name: "@acme/tides", Contested: true}:          false,
		{Namespace: "io.github.acme", Name: "tides"}:                                true,
	} {
		if claim.Holds() != want {
			t.Errorf("%+v: want %v", claim, want)
		}
	}
}
