package store

import (
	"bytes"
	"errors"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

// A blob is raw DEFLATE if it and its dictionary fit that format's window, and otherwise zstd. No
// DEFLATE stream can begin with zstd's magic number.
const (
	deflateWindow = 32 << 10
	zstdMagic     = "\x28\xb5\x2f\xfd"
)

// compressor compresses against one dictionary, which may be empty. It keeps what it has learnt of that.
type compressor struct {
	dictionary []byte
	encoder    *zstd.Encoder
	window     int
}

func needsZstd(content, dictionary []byte) bool { return len(content)+len(dictionary) > deflateWindow }

func (c *compressor) compress(content []byte) []byte {
	if !needsZstd(content, c.dictionary) {
		return deflate(content, c.dictionary)
	}
	if reach := len(content) + len(c.dictionary); reach > c.window {
		// Only the best level has tables for megabytes. With still more, it would take too much memory.
		level := zstd.SpeedBetterCompression
		if largest := max(len(content), len(c.dictionary)); largest > 1<<20 && largest <= 5<<20 {
			level = zstd.SpeedBestCompression
		}
		c.window = 1 << bits.Len(uint(reach-1))
		options := []zstd.EOption{zstd.WithEncoderLevel(level), zstd.WithWindowSize(c.window), zstd.WithSingleSegment(true),
			zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false)}
		if len(c.dictionary) > 0 {
			options = append(options, zstd.WithEncoderDictRaw(0, c.dictionary))
		}
		c.encoder, _ = zstd.NewWriter(nil, options...) // only a bad option fails
	}
	return bytes.Clone(c.encoder.EncodeAll(content, nil)) // which has room for all of the content
}

func decompress(packed, dictionary []byte, most int) ([]byte, error) {
	if !bytes.HasPrefix(packed, []byte(zstdMagic)) {
		return inflateWithin(packed, dictionary, most)
	}
	var header zstd.Header
	if err := header.Decode(packed); err != nil {
		return nil, err
	}
	if header.FrameContentSize > uint64(most) {
		return nil, ErrTooLarge
	}
	options := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxInflated)}
	if len(dictionary) > 0 {
		options = append(options, zstd.WithDecoderDictRaw(0, dictionary))
	}
	decoder, err := zstd.NewReader(nil, options...)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	content, err := decoder.DecodeAll(packed, nil)
	if err == nil && uint64(len(content)) != header.FrameContentSize {
		err = errors.New("the content is not of the stated size")
	}
	return content, err
}
