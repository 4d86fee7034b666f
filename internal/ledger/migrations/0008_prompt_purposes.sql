-- +goose Up

-- Three prompts change what the agent loop does next. They were recognized by their text, and now have a purpose.
UPDATE events SET data = '{"purpose":"handover",' || substr(data, 2) WHERE kind = 'told' AND data =
    '{"text":"This round is over, and a fresh context will take the task from here. Call no tool. Write its handover note under these headings: Done, Learned, Next."}';
UPDATE events SET data = '{"purpose":"required_tool",' || substr(data, 2) WHERE kind = 'told' AND data =
    '{"text":"Words alone do nothing here, and nobody reads them. Go on by calling your tools, as your instructions say."}';
UPDATE events SET data = '{"purpose":"no_progress",' || substr(data, 2) WHERE kind = 'told' AND data =
    '{"text":"Your last steps brought nothing new. Try another way, or report why the task cannot be done. If this goes on, the run is stopped."}';
