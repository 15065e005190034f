package httpserver

import (
	"bytes"
	"hash/crc64"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"flashsale/internal/catalog"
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

// reply is a finished answer. A stored one is sent by many goroutines at once.
type reply struct {
	status int
	body   []byte
	// public says that every caller would get the same.
	public bool

	// These are set if it is stored.
	basis *catalog.Basis
	input string

	compressOnce, etagOnce sync.Once
	compressed             []byte
	etag                   string
}

func (a *reply) send(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header["Content-Type"] = plainJSONHeader
	if wantsGraphQLJSON(r) {
		header["Content-Type"] = graphqlJSONHeader
	}
	header["Cache-Control"] = noStoreHeader
	if a.public && r.Method == http.MethodGet {
		// Weak, because it stands for the compressed form too.
		a.etagOnce.Do(func() { a.etag = `W/"` + strconv.FormatUint(crc64.Checksum(a.body, etagTable), 36) + `"` })
		header["Cache-Control"], header["Etag"] = publicHeader, []string{a.etag}
		header.Add("Vary", "Accept, Accept-Encoding, Origin")
		if strings.Contains(r.Header.Get("If-None-Match"), a.etag[len("W/"):]) {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	body := a.body
	if len(body) >= leastCompressed && acceptsGzip(r.Header.Get("Accept-Encoding")) {
		a.compressOnce.Do(a.compress)
		body, header["Content-Encoding"] = a.compressed, gzipHeader
	}
	// net/http measures a short body by itself, and would send a long one in chunks.
	if len(body) >= leastCompressed {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.WriteHeader(a.status)
	writeWhole(w, r, body)
}

func (a *reply) compress() {
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	var out bytes.Buffer
	compressor.Reset(&out)
	_, _ = compressor.Write(a.body) // A buffer takes everything.
	_ = compressor.Close()
	a.compressed = out.Bytes()
}

func acceptsGzip(header string) bool {
	for coding := range strings.SplitSeq(header, ",") {
		if name, weight, _ := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || q > 0
		}
	}
	return false
}
