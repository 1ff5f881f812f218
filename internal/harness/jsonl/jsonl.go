// Package jsonl reads files to which another process appends lines, such as transcripts and hook logs.
// It reads only the part asked for. A missing file is an empty one, and a line counts once it has its newline.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
)

const chunk = 4 << 10

// Size returns a file's length, or 0 if it cannot be had.
func Size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// open returns no file and no error for a missing one.
func open(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// Forward calls visit with each line from an offset on, until it returns false, and returns the offset
// after the last line visited. A file shorter than the offset was rewritten, and is read from its start.
// A line is valid only during the call.
func Forward(path string, offset int64, visit func(line []byte) bool) (int64, error) {
	file, size, err := open(path)
	if file == nil {
		return offset, err
	}
	defer file.Close()
	if offset > size {
		offset = 0
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), int(min(size-offset, 16*chunk)))
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return offset, nil
		case err != nil:
			return offset, err
		}
		offset += int64(len(line))
		if !visit(line[:len(line)-1]) {
			return offset, nil
		}
		line = line[:0]
	}
}

// Backward calls visit with each line from the last to the first, until it returns false.
func Backward(path string, visit func(line []byte) bool) error {
	file, unread, err := open(path)
	if file == nil {
		return err
	}
	defer file.Close()
	var held []byte
	for unfinished := true; ; {
		cut := bytes.LastIndexByte(held, '\n')
		if cut < 0 && unread > 0 {
			// Doubling keeps the work linear in a line of many megabytes.
			more := make([]byte, min(unread, int64(max(chunk, len(held)))))
			unread -= int64(len(more))
			if _, err := file.ReadAt(more, unread); err != nil {
				return err
			}
			held = slices.Concat(more, held)
			continue
		}
		if (!unfinished && !visit(held[cut+1:])) || cut < 0 {
			return nil
		}
		held, unfinished = held[:cut], false
	}
}
