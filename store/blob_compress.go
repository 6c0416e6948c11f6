package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	fastjson "github.com/segmentio/encoding/json"
)

// maxInflated stops damaged data from filling memory. No body or list within the budget nears it.
const maxInflated = 128 << 20

// A compressor is a megabyte of tables, so only as many exist as can run at once.
var compressors = func() chan *flate.Writer {
	idle := make(chan *flate.Writer, runtime.GOMAXPROCS(0))
	for range cap(idle) {
		idle <- nil
	}
	return idle
}()

var decompressors = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

// deflate compresses data as raw DEFLATE, against a preset dictionary if one is given.
func deflate(data, dictionary []byte) []byte {
	var out bytes.Buffer
	out.Grow(len(data)/4 + 64)
	w := <-compressors
	defer func() { compressors <- w }()
	if w == nil {
		w, _ = flate.NewWriter(io.Discard, 5) // only a bad level fails
	}
	w.ResetDict(&out, dictionary)
	_, _ = w.Write(data) // a bytes.Buffer never fails
	_ = w.Close()
	return out.Bytes()
}

func inflate(packed, dictionary []byte) ([]byte, error) {
	data, err := inflateWithin(packed, dictionary, maxInflated)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return data, nil
}

func inflateWithin(packed, dictionary []byte, most int) ([]byte, error) {
	r := decompressors.Get().(io.Reader)
	defer decompressors.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(packed), dictionary); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	out.Grow(min(4*len(packed)+len(dictionary), most) + bytes.MinRead)
	if _, err := out.ReadFrom(io.LimitReader(r, int64(most)+1)); err != nil {
		return nil, err
	}
	if out.Len() > most {
		return nil, ErrTooLarge
	}
	return out.Bytes(), nil
}

func packJSON(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return deflate(text, nil), nil
}

func unpackJSON(packed []byte, into any) error {
	text, err := inflate(packed, nil)
	if err != nil {
		return err
	}
	return fastjson.Unmarshal(text, into)
}
