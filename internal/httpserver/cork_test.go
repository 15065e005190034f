package httpserver

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
)

func TestRepliesOfAnySizeArriveWhole(t *testing.T) {
	text := bytes.Repeat([]byte("0123456789abcdefghi"), 1<<18)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		reply{status: http.StatusOK, body: text[:size]}.send(w, r)
	}))
	server.Listener, server.Config.ConnContext = corkingListener{server.Listener}, withConn
	server.Start()
	defer server.Close()
	server.Client().Transport.(*http.Transport).DisableCompression = true

	sizes := []int{len(text)}
	for size := 0; size < 5*bufferedBytes; size += 64 {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		response, err := server.Client().Get(server.URL + "?" + strconv.Itoa(size))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil || !bytes.Equal(body, text[:size]) || response.ContentLength != int64(size) {
			t.Fatalf("of %d bytes came %d, announced as %d: %v", size, len(body), response.ContentLength, err)
		}
	}
}
