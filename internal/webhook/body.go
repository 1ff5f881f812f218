package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// maxBody is GitHub's own cap.
	maxBody = 25 << 20
	// bufferSize holds nearly every real payload.
	bufferSize = 64 << 10
	// spoolLimit is the disk that all unverified bodies together may take.
	spoolLimit = 256 << 20
)

// bodies reads request bodies. A signature can only be checked at the end, so whatever outgrows
// one buffer waits on disk, and a stranger cannot fill the memory.
type bodies struct {
	secret     []byte
	dir        string
	spoolLimit int64

	buffers sync.Pool
	spooled atomic.Int64
	// large lets one large body into memory at a time.
	large sync.Mutex
}

// body is one request's body: what was spilt to the file, and then what is in the buffer.
type body struct {
	*bodies
	buffer   *[bufferSize]byte
	buffered int
	file     *os.File
	spilt    int64
	// lost is why the body could not be kept. It is still read, to tell a stranger from GitHub.
	lost error
}

func unauthorized(message string) *refusal {
	return &refusal{http.StatusUnauthorized, Unauthorized, "BadSignature", message}
}

func tooLarge() *refusal {
	return invalid(http.StatusRequestEntityTooLarge, "TooLarge", "the body is over %d MB, which is more than GitHub sends", maxBody>>20)
}

// verify reads a body and checks its signature. The caller must use the body that it returns.
func (bs *bodies) verify(w http.ResponseWriter, req *http.Request) (*body, error) {
	if req.ContentLength > maxBody {
		return nil, tooLarge()
	}
	digits, named := strings.CutPrefix(req.Header.Get("X-Hub-Signature-256"), "sha256=")
	claimed, err := hex.DecodeString(digits)
	if !named || err != nil || len(claimed) != sha256.Size {
		return nil, unauthorized("X-Hub-Signature-256 is missing or malformed; give the webhook the secret in the-loop's webhook-secret file")
	}
	b, mac := &body{bodies: bs}, hmac.New(sha256.New, bs.secret)
	if b.buffer, _ = bs.buffers.Get().(*[bufferSize]byte); b.buffer == nil {
		b.buffer = new([bufferSize]byte)
	}
	err = b.fill(io.TeeReader(http.MaxBytesReader(w, req.Body, maxBody), mac))
	// Anyone can sign with an empty secret.
	if err == nil && (len(bs.secret) == 0 || !hmac.Equal(mac.Sum(nil), claimed)) {
		err = unauthorized("the signature does not match; the webhook's secret is not the one that the-loop has")
	}
	if err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

func (b *body) fill(from io.Reader) error {
	for {
		n, err := from.Read(b.buffer[b.buffered:])
		if b.buffered += n; b.buffered == bufferSize {
			if b.buffered = 0; b.lost == nil {
				b.lost = b.spill()
			}
		}
		switch _, over := errors.AsType[*http.MaxBytesError](err); {
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case over:
			return tooLarge()
		case errors.Is(err, os.ErrDeadlineExceeded):
			return invalid(http.StatusRequestTimeout, "TooSlow", "the body did not arrive in time")
		default:
			return malformed("the body was cut short")
		}
	}
}

func (b *body) spill() (err error) {
	defer func() {
		if err != nil {
			b.closeFile()
		}
	}()
	if b.spilt += bufferSize; b.spooled.Add(bufferSize) > b.spoolLimit {
		return errors.New("too many large requests are arriving at once")
	}
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.dir, ".body-"); err != nil {
			return err
		}
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
	}
	_, err = b.file.Write(b.buffer[:])
	return err
}

// use passes the body to fn, which must not keep it, and lets it go.
func (b *body) use(fn func([]byte) error) error {
	defer b.release()
	if b.lost != nil {
		return fmt.Errorf("keep a large body: %w", b.lost)
	}
	if b.file == nil {
		return fn(b.buffer[:b.buffered])
	}
	b.large.Lock()
	defer b.large.Unlock()
	data := make([]byte, b.spilt, b.spilt+int64(b.buffered))
	if _, err := b.file.ReadAt(data, 0); err != nil {
		return fmt.Errorf("read a large body back: %w", err)
	}
	return fn(append(data, b.buffer[:b.buffered]...))
}

func (b *body) closeFile() {
	if b.file != nil {
		_ = b.file.Close() // It has no name, and nothing in it is needed any more.
	}
	b.spooled.Add(-b.spilt)
	b.file, b.spilt = nil, 0
}

func (b *body) release() {
	b.closeFile()
	b.buffers.Put(b.buffer)
}
