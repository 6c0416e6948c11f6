package backtest

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// MaxFile is the size in bytes of the largest file of rows that is read.
const MaxFile = 256 << 20

const requiredColumns = "ref,kind,day,score,failed"

// WriteCSV writes the rows, with a header.
func (s Sample) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(append(strings.Split(requiredColumns, ","), "grade", "uptime", "answering", "horizon_days")) // Error reports it
	bit := map[bool]string{false: "0", true: "1"}
	for _, row := range s.Rows {
		var uptime, answering string
		if row.Uptime != nil {
			uptime = strconv.FormatFloat(*row.Uptime, 'f', -1, 64)
		}
		if row.Answering != nil {
			answering = bit[*row.Answering]
		}
		_ = out.Write([]string{asText(row.Ref), string(row.Kind), row.Day.String(), strconv.Itoa(row.Score), bit[row.Failed],
			model.Letter(row.Score), uptime, answering, strconv.Itoa(s.Horizon)})
	}
	out.Flush()
	return out.Error()
}

// wordyValue matches what starts with a letter, and is still a truth value or a date to a spreadsheet.
var wordyValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/. ][-/. \d]+)$`)
})

// asText puts an apostrophe before what a spreadsheet could take for a formula or a value.
func asText(ref string) string {
	if first, _ := utf8.DecodeRuneInString(ref); !unicode.IsLetter(first) || wordyValue().MatchString(ref) {
		return "'" + ref
	}
	return ref
}

// ParseCSV reads what WriteCSV wrote, also after a spreadsheet has saved it. The horizon is the file's;
// one that is given, and not 0, must agree with it. Of a listing's rows in one window the first counts.
func ParseCSV(text []byte, horizon int) (Sample, error) {
	if !bytes.Contains(text, []byte("\n")) { // Excel's CSV for the Macintosh
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.ReuseRecord = separator(text), true
	header, err := reader.Read()
	if errors.Is(err, io.EOF) {
		return Sample{}, errors.New("it is empty; it needs a header with the columns " + requiredColumns)
	} else if err != nil {
		return Sample{}, fmt.Errorf("it is not CSV: %w", err)
	}
	var line record
	if line.columns, err = columnsOf(header); err != nil {
		return Sample{}, err
	}
	sample := Sample{Horizon: horizon}
	for {
		if line.cells, err = reader.Read(); errors.Is(err, io.EOF) {
			break
		}
		if (err == nil || errors.Is(err, csv.ErrFieldCount)) && strings.TrimSpace(strings.Join(line.cells, "")) == "" {
			continue
		}
		if err != nil {
			return Sample{}, err
		}
		if err := sample.add(&line); err != nil {
			number, _ := reader.FieldPos(0)
			return Sample{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	sample.Horizon = cmp.Or(sample.Horizon, DefaultHorizon)
	sample.dropRepeated()
	return sample, nil
}

// separator is the header's first: spreadsheets save semicolons in some languages, and tabs with UTF-16.
func separator(text []byte) rune {
	if at := bytes.IndexAny(text, ",;\t"); at >= 0 {
		return rune(text[at])
	}
	return ','
}

func columnsOf(header []string) (map[string]int, error) {
	columns := map[string]int{}
	for i, name := range header {
		name = strings.ToLower(strings.TrimSpace(name))
		if _, again := columns[name]; again && name != "" {
			return nil, fmt.Errorf("the header names the column %+.40q twice", name)
		}
		columns[name] = i
	}
	for name := range strings.SplitSeq(requiredColumns, ",") {
		if _, has := columns[name]; !has {
			return nil, fmt.Errorf("the header has no column %s; it needs %s", name, requiredColumns)
		}
	}
	return columns, nil
}

// record is one line of a file. It keeps the first problem that reading its cells met.
type record struct {
	columns map[string]int
	cells   []string
	err     error
}

func (r *record) cell(name string) string {
	if i, has := r.columns[name]; has {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

// has takes R's word for a missing value too.
func (r *record) has(name string) bool { return r.cell(name) != "" && r.cell(name) != "NA" }

func (r *record) require(ok bool, name, want string) {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("%s is %+.40q, and must be %s", name, r.cell(name), want)
	}
}

func (r *record) number(name string, most float64, whole bool, want string) float64 {
	value, err := strconv.ParseFloat(strings.Replace(r.cell(name), ",", ".", 1), 64)
	r.require(err == nil && value >= 0 && value <= most && (!whole || value == math.Trunc(value)), name, want)
	return value
}

func (r *record) bit(name string) bool { return r.number(name, 1, true, "0 or 1") == 1 }

func (s *Sample) add(r *record) error {
	day, err := store.ParseDay(r.cell("day"))
	row := Row{Ref: strings.TrimPrefix(r.cell("ref"), "'"), Kind: store.Kind(strings.ToLower(r.cell("kind"))), Day: day}
	r.require(row.Ref != "", "ref", "a listing's name")
	r.require(row.Kind == store.MCP || row.Kind == store.X402, "kind", "mcp or x402")
	r.require(err == nil, "day", "a date such as 2026-09-30")
	row.Score, row.Failed = int(r.number("score", 1000, true, "a whole number from 0 to 1000")), r.bit("failed")
	r.require(r.cell("score") != "1,000" && r.cell("score") != "1.000", "score", "written as 1000 or 1, since it could be either")
	if r.has("uptime") {
		row.Uptime = new(r.number("uptime", 1, false, "a share from 0 to 1"))
	}
	if r.has("answering") {
		row.Answering = new(r.bit("answering"))
	}
	if r.has("horizon_days") {
		horizon, err := ParseHorizon(r.cell("horizon_days"))
		r.require(err == nil, "horizon_days", fmt.Sprintf("a whole number from %d to %d", FinalDays, maxHorizon))
		s.Horizon = cmp.Or(s.Horizon, horizon)
		r.require(horizon == s.Horizon, "horizon_days", fmt.Sprintf("%d: a backtest has one horizon, and a file's outcomes cannot be moved to another", s.Horizon))
	}
	s.Rows = append(s.Rows, row)
	return r.err
}

func (s *Sample) dropRepeated() {
	slices.SortStableFunc(s.Rows, byDay)
	closes := map[string]store.Day{}
	s.Rows = slices.DeleteFunc(s.Rows, func(row Row) bool {
		if last, again := closes[row.Ref]; again && row.Day < last {
			s.LeftOut.Repeated++
			return true
		}
		closes[row.Ref] = row.Day + store.Day(s.Horizon)
		return false
	})
}
