package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type googleRequest struct {
	Contents []struct {
		Role  string `json:"role"`
		Parts []struct {
			Text             string          `json:"text"`
			FunctionResponse json.RawMessage `json:"functionResponse"`
		} `json:"parts"`
	} `json:"contents"`
}

func (req googleRequest) turn() (turn Turn) {
	for _, content := range req.Contents {
		if content.Role == "model" {
			turn.Prompt, turn.ToolResult = "", false
			continue
		}
		for _, part := range content.Parts {
			turn.ToolResult = turn.ToolResult || part.FunctionResponse != nil
			turn.hear(part.Text)
		}
	}
	return turn
}

// googleAside answers Gemini CLI's side requests, which choose a model or ask whose turn it is.
const googleAside = `{"complexity_reasoning":"","complexity_score":1,"reasoning":"","model_choice":"flash","next_speaker":"user"}`

// serveGoogle is the Gemini API. Its requests do not name their conversation.
func (s *Server) serveGoogle(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		var req googleRequest
		switch {
		case json.NewDecoder(r.Body).Decode(&req) != nil:
			writeGoogle(w, Reply{Status: http.StatusBadRequest})
		case strings.HasSuffix(r.PathValue("call"), ":streamGenerateContent"):
			writeGoogle(w, s.answer(r, req.turn()))
		default:
			writeJSON(w, http.StatusOK, googleResponse(object{"text": googleAside}))
		}
	})
}

func googleResponse(part object) object {
	return object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}
}

func writeGoogle(w http.ResponseWriter, reply Reply) {
	switch {
	case reply.Status != 0:
		// Gemini CLI sits out any wait of up to 30 s by itself, for ever, and takes one of hours for a spent quota.
		delay := fmt.Sprintf("%.0fs", cmp.Or(reply.RetryAfter, time.Minute).Seconds())
		wait := object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
		writeJSON(w, reply.Status, object{"error": object{"code": reply.Status, "message": http.StatusText(reply.Status), "details": []object{wait}}})
	case reply.Shell != "":
		writeEvent(w, googleResponse(object{"functionCall": object{"name": "run_shell_command", "args": object{"command": reply.Shell}}}))
	default:
		writeEvent(w, googleResponse(object{"text": reply.Text}))
	}
}
