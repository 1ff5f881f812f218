package store

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// readBackward passes the lines of a file that hold the needle to each, last first, until it returns false.
// A line is good only during the call.
func readBackward(path string, needle []byte, each func(line []byte) bool) (size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	var chunk, carried []byte
	for offset := size; offset > 0; {
		n := int(min(offset, int64(max(64<<10, len(carried)))))
		offset -= int64(n)
		chunk = append(slices.Grow(chunk[:0], n+len(carried))[:n], carried...)
		if _, err := file.ReadAt(chunk[:n], offset); err != nil {
			return size, err
		}
		lines := chunk
		if offset > 0 {
			// The first line may begin in the chunk before.
			var first []byte
			first, lines, _ = bytes.Cut(chunk, []byte("\n"))
			carried = append(carried[:0], first...)
		}
		if !bytes.Contains(lines, needle) {
			continue
		}
		for len(lines) > 0 {
			i := bytes.LastIndexByte(lines, '\n')
			if line := lines[i+1:]; bytes.Contains(line, needle) && !each(line) {
				return size, nil
			}
			lines = lines[:max(i, 0)]
		}
	}
	return size, nil
}
