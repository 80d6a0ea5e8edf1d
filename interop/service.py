"""A stand-in model behind OpenAI's protocol, on loopback."""

import contextlib
import json

from tests.helpers.corpora import serving

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
_ENVELOPE = {"usage": _USAGE, "model": "mock", "id": "1"}
_JSON = {"Content-Type": "application/json"}


@contextlib.contextmanager
def serving_model(complete, embed):
    """`complete` takes all messages of a request, joined. The server has `url` and `received`."""

    def answer(request):
        asked = request.json
        if request.path.endswith("/embeddings"):
            vectors = enumerate(map(embed, asked["input"]))
            data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in vectors]
            return 200, _JSON, {"object": "list", "data": data} | _ENVELOPE
        text = complete("\n".join(message["content"] for message in asked["messages"]))
        choice, message = {"index": 0, "finish_reason": "stop"}, {"role": "assistant", "content": text}
        if not asked.get("stream"):
            choices = [choice | {"message": message}]
            return 200, _JSON, {"object": "chat.completion", "choices": choices} | _ENVELOPE
        event = {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]} | _ENVELOPE
        stream = f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n"
        return 200, {"Content-Type": "text/event-stream"}, stream.encode()

    with serving() as server:
        server.answer = answer
        yield server
