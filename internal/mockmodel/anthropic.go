package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"net/http"

	v1 "the-loop/api/v1"
)

type anthropicRequest struct {
	Model    string            `json:"model"`
	Stream   bool              `json:"stream"`
	Tools    []json.RawMessage `json:"tools"`
	Messages []struct {
		Role    string          `json:"role"`
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
}

type anthropicBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (req anthropicRequest) turn() (turn Turn) {
	for _, message := range req.Messages {
		if message.Role == "assistant" {
			turn.Prompt, turn.ToolResult = "", false
		}
		if message.Role != "user" {
			continue
		}
		// Content is a list of blocks, or a string that stands for one.
		blocks := []anthropicBlock{{}}
		if json.Unmarshal(message.Content, &blocks[0].Text) != nil {
			_ = json.Unmarshal(message.Content, &blocks)
		}
		for _, block := range blocks {
			turn.ToolResult = turn.ToolResult || block.Type == "tool_result"
			turn.hear(block.Text)
		}
	}
	return turn
}

func (s *Server) serveAnthropic(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		var req anthropicRequest
		reply := Reply{Text: DefaultText}
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			reply.Status = http.StatusBadRequest
		} else if len(req.Tools) > 0 {
			turn := req.turn()
			turn.Conversation = v1.ConversationID(r.Header.Get("X-Claude-Code-Session-Id"))
			reply = s.answer(r, turn)
		}
		writeAnthropic(w, req, reply)
	})
}

func writeAnthropic(w http.ResponseWriter, req anthropicRequest, reply Reply) {
	if reply.Status != 0 {
		kind := "api_error"
		if reply.Status == http.StatusTooManyRequests {
			kind = "rate_limit_error"
		}
		writeJSON(w, reply.Status, object{"type": "error", "error": object{"type": kind, "message": http.StatusText(reply.Status)}})
		return
	}
	block, stop := object{"type": "text", "text": reply.Text}, "end_turn"
	empty, delta := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.Text}
	if reply.Shell != "" {
		reply.Call = &Call{Tool: "Bash", Input: object{"command": reply.Shell}}
	}
	if call := reply.Call; call != nil {
		id := "toolu_" + rand.Text()
		encoded, _ := json.Marshal(call.Input)
		block, stop = object{"type": "tool_use", "id": id, "name": call.Tool, "input": call.Input}, "tool_use"
		empty = object{"type": "tool_use", "id": id, "name": call.Tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": string(encoded)}
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	message := object{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": req.Model, "content": []object{}, "usage": usage}
	if !req.Stream {
		message["content"], message["stop_reason"] = []object{block}, stop
		writeJSON(w, http.StatusOK, message)
		return
	}
	writeEvent(w, object{"type": "message_start", "message": message})
	writeEvent(w, object{"type": "content_block_start", "index": 0, "content_block": empty})
	writeEvent(w, object{"type": "content_block_delta", "index": 0, "delta": delta})
	writeEvent(w, object{"type": "content_block_stop", "index": 0})
	writeEvent(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage})
	writeEvent(w, object{"type": "message_stop"})
}
