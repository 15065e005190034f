package httpserver

import (
	"bytes"
	"hash/crc64"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// leastCompressed is about where gzip begins to save a packet.
const leastCompressed = 1024

// Header values are shared, since net/http only reads them.
var (
	plainJSONHeader   = []string{plainJSON}
	graphqlJSONHeader = []string{graphqlJSON + "; charset=utf-8"}
	noStoreHeader     = []string{"private, no-store"}
	// One second lets a CDN take a crowd's reads, and is about the time that a buyer takes to click.
	publicHeader = []string{"public, max-age=1"}
	gzipHeader   = []string{"gzip"}
)

var (
	etagTable   = crc64.MakeTable(crc64.ECMA)
	compressors = sync.Pool{New: func() any {
		compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
		return compressor
	}}
)

// reply is a finished answer to one kind of request.
type reply struct {
	status     int
	body       []byte
	compressed bool
	// etag is set if a CDN may keep it.
	etag string
}

// newReply is told whether every caller would get the same.
func newReply(r *http.Request, status int, body []byte, public bool) reply {
	a := reply{status: status, body: body}
	if public && r.Method == http.MethodGet {
		// Weak, because it stands for the compressed form too.
		a.etag = `W/"` + strconv.FormatUint(crc64.Checksum(body, etagTable), 36) + `"`
	}
	if len(body) >= leastCompressed && acceptsGzip(r) {
		a.body, a.compressed = compress(body), true
	}
	return a
}

func (a reply) send(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header["Content-Type"] = plainJSONHeader
	if wantsGraphQLJSON(r) {
		header["Content-Type"] = graphqlJSONHeader
	}
	header["Cache-Control"] = noStoreHeader
	if a.etag != "" {
		header["Cache-Control"], header["Etag"] = publicHeader, []string{a.etag}
		header.Add("Vary", "Accept, Accept-Encoding, Origin")
		if strings.Contains(r.Header.Get("If-None-Match"), a.etag[len("W/"):]) {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	if a.compressed {
		header["Content-Encoding"] = gzipHeader
	}
	// net/http measures a short body by itself, and would send a long one in chunks.
	if len(a.body) >= leastCompressed {
		header["Content-Length"] = []string{strconv.Itoa(len(a.body))}
	}
	w.WriteHeader(a.status)
	writeWhole(w, r, a.body)
}

func compress(body []byte) []byte {
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	var out bytes.Buffer
	compressor.Reset(&out)
	_, _ = compressor.Write(body) // A buffer takes everything.
	_ = compressor.Close()
	return out.Bytes()
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, _ := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || q > 0
		}
	}
	return false
}
