package schemadiff

import (
	"math"

	"github.com/mcplookout/lookout/toolset/internal/regular"
)

// stringFormat is a format that validators assert. They differ at its edges, so it is known by what
// all of them accept and by what any of them does.
type stringFormat struct {
	set regular.Set
	// partOf names the formats that are defined to include it.
	partOf []string
}

// stringFormatNamed knows the formats of JSON Schema, and those that common schema generators add
// and enforce. Any other is an annotation, which refuses nothing.
func stringFormatNamed(name string) (format stringFormat, asserted bool) {
	const (
		leapYear = `(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)`
		date     = `(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|` + leapYear + `-02-29)`
		minute   = `([01]\d|2[0-3]):[0-5]\d`
		time     = minute + `:[0-5]\d(\.\d+)?(Z|[+-]` + minute + `)`
		anyTime  = minute + `:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)?`
		host     = `[a-z][a-z\d]{0,15}(\.[a-z]{2,15}){1,2}`
		email    = `[A-Za-z\d]{1,32}@` + host
		octet    = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
		scheme   = `[A-Za-z][A-Za-z\d+.-]*:`
		url      = `https?://` + host + `(/[\w.~-]*)*(\?[\w=&.~-]*)?`
		uri      = url + `|[a-z]+:[\w.~-]+`
		relative = `/?([\w.~-]+/?)*`
		unspaced = `[^\0- ]*`
		pointer  = `(/([^~/]|~[01])*)*`
		uuid     = `[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}`
		anything = `[^]*`
	)
	between := func(atLeast, atMost string, partOf ...string) (stringFormat, bool) {
		return stringFormat{regular.Set{AtLeast: "^(" + atLeast + ")$", AtMost: "^(" + atMost + ")$"}, partOf}, true
	}
	switch name {
	case "date":
		return between(date, date)
	case "time":
		return between(time, anyTime)
	case "date-time":
		return between(date+"T"+time, date+"[Tt ]"+anyTime)
	case "duration":
		return between(`P(\d+[YMWD]|T\d+[HMS])`, `-?P[\dYMWDTHS.,]+`)
	case "email":
		return between(email, `[ -~]+@[!-~]+`, "idn-email")
	case "idn-email":
		return between("é?"+email, `.+@.+`)
	case "hostname":
		return between(host, `[\w.-]+`, "idn-hostname")
	case "idn-hostname":
		return between("é?"+host, unspaced)
	case "ipv4":
		return between(octet+`(\.`+octet+`){3}`, `\d{1,3}(\.\d{1,3}){3}`)
	case "ipv6":
		return between(`::1|[\da-f]{1,4}(:[\da-f]{1,4}){7}`, `[\da-fA-F]*:[\da-fA-F:.]+`)
	case "url":
		return between(url, scheme+unspaced, "uri", "uri-reference", "iri", "iri-reference")
	case "uri":
		return between(uri, scheme+`[!-~]*`, "uri-reference", "iri", "iri-reference")
	case "uri-reference":
		return between(uri+"|"+relative, `[!-~]*`, "iri-reference")
	case "iri":
		return between("("+uri+")é?", scheme+unspaced, "iri-reference")
	case "iri-reference":
		return between("("+uri+"|"+relative+")é?", unspaced)
	case "uri-template":
		return between("("+uri+"|"+relative+`)(\{[a-z]+\})?`, unspaced)
	case "uuid":
		return between(uuid, uuid)
	case "uuid1", "uuid3", "uuid4", "uuid5", "uuid7":
		return between(`[\da-f]{8}-[\da-f]{4}-`+name[4:]+`[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}`, uuid, "uuid")
	case "json-pointer":
		return between(pointer, pointer)
	case "relative-json-pointer":
		return between(`(0|[1-9]\d*)(#|`+pointer+")", `\d+([+-]\d+)?(#|`+pointer+")")
	case "regex":
		return between(`\w*`, anything)
	case "byte", "base64":
		return between(`([A-Za-z\d+/]{4})*`, `[A-Za-z\d+/=\s]*`)
	case "base64url", "cidrv4", "cidrv6", "cuid", "cuid2", "e164", "emoji", "iso-date-time", "iso-time", "jwt", "nanoid", "ulid":
		return between(`[]`, anything)
	}
	return stringFormat{}, false
}

// integerFormatNamed gives the range of a format of whole numbers. That of int64 is beyond what JSON carries exactly.
func integerFormatNamed(name string) (least, most float64) {
	switch name {
	case "int8":
		return math.MinInt8, math.MaxInt8
	case "int16":
		return math.MinInt16, math.MaxInt16
	case "int32":
		return math.MinInt32, math.MaxInt32
	case "uint8":
		return 0, math.MaxUint8
	case "uint16":
		return 0, math.MaxUint16
	case "uint32":
		return 0, math.MaxUint32
	case "uint64", "uint":
		return 0, math.MaxFloat64
	}
	return -math.MaxFloat64, math.MaxFloat64
}
