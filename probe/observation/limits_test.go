package observation

import (
	"strings"
	"testing"
)

func TestDecodeRefusesOver256Exchanges(t *testing.T) {
	decode := func(exchanges int) (*Observation, error) {
		return Decode([]byte(`{"format":1,"exchanges":[`+strings.Repeat(",{}", exchanges)[1:]+"]}"), nil)
	}
	if o, err := decode(256); err != nil || len(o.Exchanges) != 256 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := decode(257); err == nil || !strings.Contains(err.Error(), "257 exchanges, and no run makes more than 256") {
		t.Errorf("past the limit: %v", err)
	}
}
