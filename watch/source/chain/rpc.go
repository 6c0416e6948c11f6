package chain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
)

type request struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  []any  `json:"params"`
}

// refusal is an answer that is not a result. status is 0 for any 2xx.
type refusal struct {
	status  int
	Code    int
	Message string
}

func (r *refusal) Error() string { return r.Message }

// callOnce also returns how long the provider asked to be left alone.
func (c *Client) callOnce(ctx context.Context, result any, method string, arguments []any) (time.Duration, error) {
	body, err := json.Marshal(request{"2.0", 1, method, append([]any{}, arguments...)})
	if err != nil {
		return 0, err
	}
	reply, err := c.fetch.Do(ctx, fetch.Request{Method: http.MethodPost, URL: c.url, Body: body})
	if reply == nil {
		return 0, err
	}
	wait, _ := fetch.RetryAfter(reply.Header, time.Now())
	return wait, decode(reply, result)
}

func decode(reply *fetch.Response, result any) error {
	var answer struct {
		Result json.RawMessage
		Error  *refusal
	}
	// To a decoder, a reply that was cut short is no syntax error, and so is worth another try.
	err := json.NewDecoder(bytes.NewReader(reply.Body)).Decode(&answer)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case reply.Err() != nil && (err != nil || answer.Error == nil || answer.Error.Message == ""):
		return &refusal{status: reply.Status, Message: http.StatusText(reply.Status)}
	case reply.Err() != nil:
		answer.Error.status = reply.Status
		return answer.Error
	case malformed:
		return &refusal{Message: "the reply is not JSON-RPC; check the address"}
	case err != nil:
		return err
	case answer.Error != nil:
		answer.Error.Message = cmp.Or(answer.Error.Message, fmt.Sprint("JSON-RPC error ", answer.Error.Code))
		return answer.Error
	case answer.Result == nil:
		return errors.New("the reply has no result")
	}
	return json.Unmarshal(answer.Result, result)
}

// quantity is a number as Ethereum writes it: 0x1f.
type quantity uint64

func (q quantity) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(q)), nil }

// UnmarshalJSON refuses null too, which would otherwise be read as 0.
func (q *quantity) UnmarshalJSON(text []byte) error {
	digits, err := hexDigits(text)
	if err == nil {
		*(*uint64)(q), err = strconv.ParseUint(string(digits), 16, 64)
	}
	return err
}

// data is bytes as Ethereum writes them: 0x001f.
type data []byte

func (d data) String() string { return "0x" + hex.EncodeToString(d) }

func (d *data) UnmarshalJSON(text []byte) error {
	digits, err := hexDigits(text)
	if err == nil {
		*d, err = hex.AppendDecode(nil, digits)
	}
	return err
}

// address and hash are data of a fixed length, in lower case.
type (
	address string
	hash    string
)

func (a *address) UnmarshalJSON(text []byte) error { return unmarshalFixed(text, 20, (*string)(a)) }
func (h *hash) UnmarshalJSON(text []byte) error    { return unmarshalFixed(text, 32, (*string)(h)) }

func unmarshalFixed(text []byte, length int, into *string) error {
	var d data
	if err := d.UnmarshalJSON(text); err != nil {
		return err
	}
	if len(d) != length {
		return fmt.Errorf("a value has %d bytes in place of %d", len(d), length)
	}
	*into = d.String()
	return nil
}

func hexDigits(text []byte) ([]byte, error) {
	digits, found := bytes.CutPrefix(text, []byte(`"0x`))
	if !found {
		return nil, errors.New("a value is not a string that starts with 0x")
	}
	return bytes.TrimSuffix(digits, []byte(`"`)), nil
}

// blockNumber is a block's number, or finalized.
type blockNumber int64

const finalized blockNumber = -1

func (n blockNumber) String() string {
	if n == finalized {
		return "finalized"
	}
	return fmt.Sprintf("%#x", int64(n))
}
