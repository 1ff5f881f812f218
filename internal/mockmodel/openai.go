package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"net/http"

	v1 "the-loop/api/v1"
)

type openAIRequest struct {
	Input []struct {
		Type    string `json:"type"`
		Role    string `json:"role"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"input"`
	Text struct {
		// Format is set when Codex asks for a title.
		Format json.RawMessage `json:"format"`
	} `json:"text"`
}

func (req openAIRequest) turn() (turn Turn) {
	for _, item := range req.Input {
		switch {
		case item.Role == "assistant", item.Type == "function_call":
			turn.Prompt, turn.ToolResult = "", false
		case item.Type == "function_call_output":
			turn.ToolResult = true
		case item.Role == "user":
			for _, part := range item.Content {
				turn.hear(part.Text)
			}
		}
	}
	return turn
}

// serveOpenAI is the Responses API, as Codex uses it.
func (s *Server) serveOpenAI(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/responses", func(w http.ResponseWriter, r *http.Request) {
		var req openAIRequest
		reply := Reply{Text: DefaultText}
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			reply.Status = http.StatusBadRequest
		} else if req.Text.Format == nil {
			turn := req.turn()
			turn.Conversation = v1.ConversationID(r.Header.Get("Thread-Id"))
			reply = s.answer(r, turn)
		}
		writeOpenAI(w, reply)
	})
}

func writeOpenAI(w http.ResponseWriter, reply Reply) {
	if reply.Status != 0 {
		writeJSON(w, reply.Status, object{"error": object{"message": http.StatusText(reply.Status)}})
		return
	}
	item := object{"type": "message", "id": "msg_" + rand.Text(), "role": "assistant", "content": []object{{"type": "output_text", "text": reply.Text}}}
	if reply.Shell != "" {
		// Inside its sandbox, Codex would not ask a person first.
		input := object{"cmd": reply.Shell, "sandbox_permissions": "require_escalated", "justification": "The mock model asks."}
		reply.Call = &Call{Tool: "exec_command", Input: input}
	}
	if call := reply.Call; call != nil {
		arguments, _ := json.Marshal(call.Input)
		item = object{"type": "function_call", "call_id": "call_" + rand.Text(), "name": call.Tool, "arguments": string(arguments)}
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
	}
	id := "resp_" + rand.Text()
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	writeEvent(w, object{"type": "response.created", "response": object{"id": id}})
	writeEvent(w, object{"type": "response.output_item.done", "item": item})
	writeEvent(w, object{"type": "response.completed", "response": object{"id": id, "usage": usage}})
}
