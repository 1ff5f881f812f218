package store

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// stamp tells whether a file has changed. The zero value stands for no file.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Inode    uint64 `json:"inode"`
}

func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, nil
	}
	if err != nil {
		return stamp{}, err
	}
	st := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if sys, ok := info.Sys().(*syscall.Stat_t); ok {
		st.Inode = sys.Ino
	}
	return st, nil
}

// span is the place of a line in a journal.
type span struct{ offset, length int64 }

// journal is a file of lines that is only appended to or replaced whole. Its first line is random,
// which is how a reader knows that it was replaced. A last line with no newline was cut by a crash
// and does not count. The caller keeps writers apart.
type journal struct {
	path string
	disk Disk

	epoch []byte
	// end is where the last whole line ends, and seen is the file as it was then.
	end  int64
	seen stamp
}

func newEpoch() []byte { return []byte(`{"epoch":"` + rand.Text() + "\"}\n") }

// current reports whether there is certainly nothing new to read.
func (j *journal) current() bool {
	now, err := stampOf(j.path)
	return err == nil && now == j.seen
}

// read passes each new line to each, after calling restart if the file was replaced or removed.
func (j *journal) read(restart func(), each func(line []byte, at span)) error {
	now, err := stampOf(j.path)
	if err != nil || now == j.seen {
		return err
	}
	file, err := os.Open(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		j.epoch, j.end, j.seen = nil, 0, stamp{}
		restart()
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	head := make([]byte, len(j.epoch))
	if _, err := file.ReadAt(head, 0); err != nil || !bytes.Equal(head, j.epoch) || now.Size < j.end {
		j.epoch, j.end = nil, 0
		restart()
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(file, j.end, now.Size-j.end), int(min(now.Size-j.end, 64<<10)))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			j.seen = now
			return nil
		}
		if err != nil {
			return err
		}
		if j.end == 0 {
			j.epoch = line
		} else {
			each(line, span{j.end, int64(len(line))})
		}
		j.end += int64(len(line))
	}
}

// lineAt returns a line that read or append reported.
func (j *journal) lineAt(at span) ([]byte, error) {
	file, err := os.Open(j.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	line := make([]byte, at.length)
	_, err = file.ReadAt(line, at.offset)
	return line, err
}

// append adds a line to a journal that has been read to its end. After an error the file is as before.
func (j *journal) append(line []byte, sync bool) (span, error) {
	if j.seen.Size != j.end {
		if err := j.disk.Truncate(j.path, j.end); err != nil {
			return span{}, err
		}
	}
	data, first := line, j.end == 0
	if first {
		j.epoch = newEpoch()
		data = append(bytes.Clone(j.epoch), line...)
	}
	err := j.disk.Append(j.path, data, sync)
	if err == nil && first {
		err = j.disk.SyncDir(filepath.Dir(j.path))
	}
	if err != nil {
		return span{}, errors.Join(err, j.cut(j.end))
	}
	j.end += int64(len(data))
	j.restamp()
	return span{j.end - int64(len(line)), int64(len(line))}, nil
}

// cut takes back everything from an offset on.
func (j *journal) cut(offset int64) (err error) {
	if j.end = offset; offset <= int64(len(j.epoch)) {
		j.epoch, j.end = nil, 0
		err = j.disk.Remove(j.path)
	} else {
		err = j.disk.Truncate(j.path, j.end)
	}
	// What could not be taken back counts, as it does for every other reader.
	if j.restamp(); err != nil {
		j.seen = stamp{Size: -1}
	}
	return err
}

// replace swaps the lines for others. The caller's next read starts again from the top.
func (j *journal) replace(lines []byte) error {
	return j.disk.Replace(j.path, append(newEpoch(), lines...))
}

func (j *journal) restamp() {
	var err error
	if j.seen, err = stampOf(j.path); err != nil {
		j.seen = stamp{Size: j.end} // It matches no file, so the next read looks again.
	}
}
