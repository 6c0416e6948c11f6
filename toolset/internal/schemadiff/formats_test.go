package schemadiff

import (
	"math"
	"testing"

	"github.com/mcplookout/lookout/toolset/internal/regular"
)

func TestTheBoundsOfEachFormatAgree(t *testing.T) {
	for name, sample := range map[string]string{
		"date": "2024-02-29", "time": "23:59:59.5Z", "date-time": "2026-12-31T00:00:00+01:00", "duration": "PT5M",
		"email": "ann@example.com", "idn-email": "ann@example.com", "hostname": "example.com", "idn-hostname": "example.com",
		"ipv4": "192.0.2.255", "ipv6": "::1", "url": "https://example.com/a?b=c", "uri": "urn:a", "uri-reference": "../a",
		"iri": "urn:aé", "iri-reference": "aé", "uri-template": "/a/{b}", "uuid": "00000000-0000-0000-0000-00000000000A",
		"uuid4": "00000000-0000-4000-8000-000000000000", "json-pointer": "/a~1b", "relative-json-pointer": "0#", "regex": "a", "byte": "AA+/",
	} {
		format, _ := stringFormatNamed(name)
		if new(regular.Budget).Refuses(format.set, regular.Strings{Listed: []string{sample}, Limited: true, MaxLength: math.MaxInt}) != regular.No {
			t.Errorf("%s is not known to accept %s", name, sample)
		}
		least := regular.Strings{Within: []regular.Set{regular.Pattern(format.set.AtLeast)}, MaxLength: math.MaxInt}
		for _, wider := range append(format.partOf, name) {
			if outer, _ := stringFormatNamed(wider); new(regular.Budget).Refuses(regular.Pattern(outer.set.AtMost), least) != regular.No {
				t.Errorf("the least of %s is not within the most of %s", name, wider)
			}
		}
	}
}
