package harness

import (
	"strconv"
	"strings"
)

// Metrics are a server's figures by name, labels included.
type Metrics map[string]float64

// Metrics reads /metrics. It is empty while that does not answer.
func (p *Process) Metrics() Metrics {
	body, _ := Get(p.URL + "/metrics")
	found := Metrics{}
	for line := range strings.Lines(string(body)) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			found[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return found
}

// Runs counts the turns that ended in one way.
func (m Metrics) Runs(outcome string) float64 {
	return m[`lookout_runs_total{outcome="`+outcome+`"}`]
}

// Turns counts them however they ended.
func (m Metrics) Turns() (n float64) {
	for name, value := range m {
		if strings.HasPrefix(name, "lookout_runs_total") {
			n += value
		}
	}
	return n
}
