package observation

import (
	"strings"
	"testing"
)

func TestDecodeRefusesOver1024Exchanges(t *testing.T) {
	decode := func(exchanges int) (*Observation, error) {
		return Decode([]byte(`{"format":1,"exchanges":[`+strings.Repeat(",{}", exchanges)[1:]+"]}"), nil)
	}
	if o, err := decode(1024); err != nil || len(o.Exchanges) != 1024 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := decode(1025); err == nil || !strings.Contains(err.Error(), "1025 exchanges, and no run makes more than 1024") {
		t.Errorf("past the limit: %v", err)
	}
}
