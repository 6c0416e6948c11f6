package testbed

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// maxDatagram is the most that an answer over UDP may hold before it is truncated.
const maxDatagram = 1232

// DNS is a name server on loopback, over UDP and TCP, that has TXT records and nothing else.
type DNS struct {
	Address netip.AddrPort

	mu      sync.Mutex
	records map[string][]string
	failing bool
}

// NewDNS starts a server with no records. It stops when the test ends.
func NewDNS(t testing.TB) *DNS {
	t.Helper()
	for {
		datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = datagrams.Close() })
		streams, err := net.Listen("tcp", datagrams.LocalAddr().String())
		if err != nil {
			continue // that port is taken for TCP
		}
		t.Cleanup(func() { _ = streams.Close() })
		d := &DNS{Address: netip.MustParseAddrPort(streams.Addr().String()), records: map[string][]string{}}
		go d.serveDatagrams(datagrams)
		go d.serveStreams(streams)
		return d
	}
}

// SetTXT replaces a name's records. With none, the name does not exist.
func (d *DNS) SetTXT(name string, records ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.records[name+"."] = records
}

// SetFailing makes every answer SERVFAIL.
func (d *DNS) SetFailing(failing bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failing = failing
}

func (d *DNS) serveDatagrams(conn net.PacketConn) {
	for query := make([]byte, maxDatagram); ; {
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		_, _ = conn.WriteTo(d.answer(query[:n], maxDatagram), from)
	}
}

func (d *DNS) serveStreams(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		var size uint16
		_ = binary.Read(conn, binary.BigEndian, &size)
		query, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
		answer := d.answer(query, 1<<16-1)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
		_ = conn.Close()
	}
}

func (d *DNS) answer(query []byte, most int) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	question := m.Questions[0]
	m.Response, m.Authoritative, m.RecursionAvailable, m.Additionals = true, true, true, nil
	switch records := d.records[strings.ToLower(question.Name.String())]; {
	case d.failing:
		m.RCode = dnsmessage.RCodeServerFailure
	case len(records) == 0:
		m.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeTXT:
		for _, record := range records {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body: &dnsmessage.TXTResource{TXT: []string{record}}})
		}
	}
	packed, _ := m.Pack()
	if len(packed) > most {
		m.Truncated, m.Answers = true, nil
		packed, _ = m.Pack()
	}
	return packed
}
