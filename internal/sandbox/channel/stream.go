package channel

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// Stream is a two-way stream of bytes. It is a [net.Conn] with no addresses.
type Stream struct {
	channel *Channel
	id      uint32
	writing sync.Mutex // keeps each Write in one piece

	mu          sync.Mutex
	changed     sync.Cond
	unread      bytes.Buffer
	owed        int // bytes read that the peer has not been credited for
	credit      int
	read, write deadline

	closed, finished         bool // by this end
	peerClosed, peerFinished bool
	broken                   bool
}

type deadline struct {
	at    time.Time
	timer *time.Timer
}

func (d *deadline) passed() bool { return !d.at.IsZero() && !time.Now().Before(d.at) }

func (s *Stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Stream) receive(kind frameKind, payload []byte) (err error) {
	s.update(func() {
		switch {
		case kind == frameData && s.unread.Len()+len(payload) <= window:
			s.unread.Write(payload)
		case kind == frameCredit && len(payload) == 4:
			s.credit += int(binary.BigEndian.Uint32(payload))
		case kind == frameFinish:
			s.peerFinished = true
		case kind == frameClose:
			s.peerFinished, s.peerClosed = true, true
		default:
			err = fmt.Errorf("unexpected frame of kind %d and %d bytes", kind, len(payload))
		}
	})
	return err
}

// Read returns all that the peer sent before it reports that the peer has gone.
func (s *Stream) Read(p []byte) (int, error) {
	n, repay, err := s.take(p)
	if repay > 0 {
		// A failure shows in the next Read.
		_ = s.channel.send(frameCredit, s.id, binary.BigEndian.AppendUint32(nil, uint32(repay)))
	}
	return n, err
}

func (s *Stream) take(p []byte) (n, repay int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.closed:
			return 0, 0, net.ErrClosed
		case s.read.passed():
			return 0, 0, os.ErrDeadlineExceeded
		case s.unread.Len() > 0:
			n, _ = s.unread.Read(p)
			if s.owed += n; s.owed >= window/2 {
				repay, s.owed = s.owed, 0
			}
			return n, repay, nil
		case s.peerFinished:
			return 0, 0, io.EOF
		case s.broken:
			return 0, 0, ErrBroken
		}
		s.changed.Wait()
	}
}

// Write blocks while the peer has a window's worth unread.
func (s *Stream) Write(p []byte) (written int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for written < len(p) {
		n, err := s.reserve(min(len(p)-written, maxData))
		if err == nil {
			err = s.channel.send(frameData, s.id, p[written:written+n])
		}
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

func (s *Stream) reserve(want int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.closed, s.finished, s.peerClosed:
			return 0, io.ErrClosedPipe
		case s.broken:
			return 0, ErrBroken
		case s.write.passed():
			return 0, os.ErrDeadlineExceeded
		case s.credit > 0:
			n := min(want, s.credit)
			s.credit -= n
			return n, nil
		}
		s.changed.Wait()
	}
}

// CloseWrite gives the peer an end of file, and leaves reading possible.
func (s *Stream) CloseWrite() error {
	s.update(func() { s.finished = true })
	return s.channel.send(frameFinish, s.id, nil)
}

// Close ends the stream. The peer can still read what was written.
func (s *Stream) Close() error {
	var again bool
	s.update(func() { again, s.closed = s.closed, true })
	if again {
		return nil
	}
	s.channel.forget(s.id)
	return s.channel.send(frameClose, s.id, nil)
}

// SetDeadline implements [net.Conn].
func (s *Stream) SetDeadline(at time.Time) error {
	return errors.Join(s.SetReadDeadline(at), s.SetWriteDeadline(at))
}

// SetReadDeadline implements [net.Conn].
func (s *Stream) SetReadDeadline(at time.Time) error { return s.set(&s.read, at) }

// SetWriteDeadline implements [net.Conn].
func (s *Stream) SetWriteDeadline(at time.Time) error { return s.set(&s.write, at) }

func (s *Stream) set(d *deadline, at time.Time) error {
	s.update(func() {
		if d.timer != nil {
			d.timer.Stop()
		}
		*d = deadline{at: at}
		if !at.IsZero() {
			d.timer = time.AfterFunc(time.Until(at), func() { s.update(func() {}) })
		}
	})
	return nil
}

// LocalAddr implements [net.Conn].
func (s *Stream) LocalAddr() net.Addr { return &net.TCPAddr{} }

// RemoteAddr implements [net.Conn].
func (s *Stream) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// Send writes one message. Messages and plain bytes may be mixed.
func Send[Message any](w io.Writer, message Message) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...))
	return err
}

// Receive reads one message, and not a byte more.
func Receive[Message any](r io.Reader) (message Message, err error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return message, err
	}
	if size > maxFrame {
		return message, fmt.Errorf("a message of %d bytes is too long", size)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return message, err
	}
	return message, json.Unmarshal(text, &message)
}

// Answer ends a request that expects nothing but success or an error.
func Answer(s *Stream, failure error) {
	text := ""
	if failure != nil {
		text = failure.Error()
	}
	_ = Send(s, text) // nobody is left to tell
	s.Close()
}

// Await waits for the [Answer] to a request.
func Await(s *Stream) error {
	defer s.Close()
	text, err := Receive[string](s)
	if err == nil && text != "" {
		return errors.New(text)
	}
	return err
}
