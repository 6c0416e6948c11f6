package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Refusal is the JSON-RPC error for a message whose id is not known. MCP's schema allows no null id, so it has none.
type Refusal struct {
	Version string        `json:"jsonrpc"`
	Error   jsonrpc.Error `json:"error"`
}

// Refuse returns the Refusal with this message.
func Refuse(message string) Refusal {
	refusal := Refusal{Version: "2.0", Error: jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}}
	if message == notJSON {
		refusal.Error.Code = jsonrpc.CodeParseError
	}
	return refusal
}

// ServeStdio serves one client until its input or the context ends. A line that the SDK would end the
// session for is refused, and the next one is read.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := &screenedLines{in: bufio.NewReaderSize(in, MaxMessage+len("\r\n")), out: out}
	if err := s.Run(ctx, &mcp.IOTransport{Reader: lines, Writer: lines}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("serving over stdio: %w", err)
	}
	return nil
}

// screenedLines stands between the SDK and the client.
type screenedLines struct {
	in *bufio.Reader
	// passed is what is left of the latest line that was let through.
	passed []byte

	writing sync.Mutex
	out     io.Writer
}

func (l *screenedLines) Read(into []byte) (int, error) {
	for len(l.passed) == 0 {
		line, why, err := l.next()
		if why == "" {
			l.passed = line
		} else if _, err := l.Write(append(encoded(Refuse(why)), '\n')); err != nil {
			return 0, err
		}
		if err != nil && len(l.passed) == 0 {
			return 0, err
		}
	}
	n := copy(into, l.passed)
	l.passed = l.passed[n:]
	return n, nil
}

// next returns a line, or why it is refused. A blank line is nil.
func (l *screenedLines) next() (line []byte, why string, err error) {
	line, err = l.in.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		why = TooLarge
		_, err = l.in.ReadSlice('\n')
	}
	message := bytes.TrimSpace(line)
	switch {
	case why != "" || len(message) > MaxMessage:
		return nil, TooLarge, err
	case len(message) == 0:
		return nil, "", err
	case Unfit(message) != "":
		return nil, Unfit(message), err
	}
	if _, malformed := jsonrpc.DecodeMessage(message); malformed != nil {
		return nil, notAMessage, err
	}
	return append(bytes.Clone(message), '\n'), "", err
}

// Write is given whole lines, by the SDK and by Read.
func (l *screenedLines) Write(line []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.out.Write(line)
}

func (*screenedLines) Close() error { return nil }
