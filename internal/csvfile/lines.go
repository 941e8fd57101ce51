package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// LineBytesMax bounds a line, and a row whose quoted cells span several.
const LineBytesMax = 1 << 20

var errTooLong = errors.New("row too long")

// lines gives encoding/csv one line at a time, ended by LF whatever ended it in
// the file. Since csv then never reads ahead, the size of a row is known exactly.
type lines struct {
	scanner *bufio.Scanner
	// ahead were read in search of the header, and come first.
	ahead []string
	// number counts the lines handed out.
	number int
	unread string
	// The current row: the number of its first line, its size so far, and that line.
	rowStart, rowBytes int
	rowOpening         string
}

func newLines(r io.Reader) *lines {
	// Bytes that are not text become U+FFFD, which is refused in the cells that are used.
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	scanner.Buffer(nil, LineBytesMax+len("\r\n"))
	scanner.Split(splitLine)
	return &lines{scanner: scanner}
}

func splitLine(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// peek reads ahead, up to count lines or about LineBytesMax.
func (l *lines) peek(count int) []string {
	for size := 0; len(l.ahead) < count && size < LineBytesMax; {
		line, err := l.scan()
		if err != nil {
			break
		}
		l.ahead = append(l.ahead, line)
		size += len(line)
	}
	return l.ahead
}

// skip drops lines that were peeked at.
func (l *lines) skip(count int) { l.ahead, l.number = l.ahead[count:], l.number+count }

// scan withholds the scanner's last token after a failure, as it is part of a line.
func (l *lines) scan() (string, error) {
	more := l.scanner.Scan()
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", errTooLong
	case err != nil:
		return "", err
	case !more:
		return "", io.EOF
	}
	return l.scanner.Text(), nil
}

// startRow is called before each row is read.
func (l *lines) startRow() { l.rowStart, l.rowBytes, l.rowOpening = l.number+1, 0, "" }

func (l *lines) Read(p []byte) (int, error) {
	if l.unread == "" {
		var line string
		var err error
		if len(l.ahead) > 0 {
			line, l.ahead = l.ahead[0], l.ahead[1:]
		} else if line, err = l.scan(); err != nil {
			return 0, err
		}
		l.number++
		if line == "" && l.rowBytes == 0 {
			l.startRow() // csv passes over empty lines within one Read.
		}
		l.rowOpening = cmp.Or(l.rowOpening, line)
		if l.rowBytes += len(line); l.rowBytes+l.number-l.rowStart > LineBytesMax {
			return 0, errTooLong
		}
		l.unread = line + "\n"
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}
