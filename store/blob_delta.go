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

// largestForZstd bounds memory: zstd holds several copies of a blob and its dictionary, and DEFLATE none.
const largestForZstd = 5 << 20

// compressor compresses against one dictionary, which may be empty. It keeps what it has learnt of that.
type compressor struct {
	dictionary []byte
	encoder    *zstd.Encoder
	window     int
}

func needsZstd(content, dictionary []byte) bool { return len(content)+len(dictionary) > deflateWindow }

func (c *compressor) compress(content []byte) []byte {
	if !needsZstd(content, c.dictionary) || len(content) > largestForZstd {
		return deflate(content, c.dictionary)
	}
	// Only the best level has tables for megabytes, but they take much time and memory. So it is for what
	// is stored whole, and for a delta that is mostly its dictionary, in many pieces.
	worthBest := max(len(content), len(c.dictionary)) > 1<<20
	if !worthBest || len(c.dictionary) > 0 {
		if len(content)+len(c.dictionary) > c.window {
			c.encoder, c.window = c.newEncoder(zstd.SpeedBetterCompression, content)
		}
		packed := c.encoder.EncodeAll(content, nil)
		if !worthBest || len(packed) < 4<<10 || len(packed) > len(content)/20 {
			return bytes.Clone(packed) // which has room for all of the content
		}
	}
	best, _ := c.newEncoder(zstd.SpeedBestCompression, content)
	return bytes.Clone(best.EncodeAll(content, nil))
}

// newEncoder returns one whose window reaches from the content's end to the dictionary's start.
func (c *compressor) newEncoder(level zstd.EncoderLevel, content []byte) (encoder *zstd.Encoder, window int) {
	window = 1 << bits.Len(uint(len(content)+len(c.dictionary)-1))
	options := []zstd.EOption{zstd.WithEncoderLevel(level), zstd.WithWindowSize(window), zstd.WithSingleSegment(true),
		zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false)}
	if len(c.dictionary) > 0 {
		options = append(options, zstd.WithEncoderDictRaw(0, c.dictionary))
	}
	encoder, _ = zstd.NewWriter(nil, options...) // only a bad option fails
	return encoder, window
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
