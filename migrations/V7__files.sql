-- Uploads and Vault files. A row comes before its blob and goes after it, so that no crash can leave a blob that
-- nothing points to.

CREATE TYPE file_state AS ENUM ('writing', 'uploaded', 'kept', 'discarded');

CREATE TABLE files (
    account_id uuid NOT NULL,
    id         uuid NOT NULL, -- names the blob
    user_id    uuid NOT NULL,
    session_id uuid NOT NULL,
    turn_id    uuid NOT NULL,
    upload_id  uuid,          -- null: a Vault file
    index      int,
    state      file_state NOT NULL,
    writer     uuid,          -- the replica that may still be writing the blob, or the request that deleted the file
    name       text NOT NULL,
    media_type text NOT NULL,
    size       bigint NOT NULL,
    sha256     text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (account_id, id)
);
CREATE INDEX files_by_turn ON files (session_id, account_id, turn_id);
CREATE INDEX vault ON files (user_id, id) WHERE upload_id IS NULL AND state = 'kept';
CREATE INDEX vault_drafts ON files (user_id) WHERE upload_id IS NULL AND state = 'writing';
CREATE INDEX loose_files ON files (created_at) WHERE state <> 'kept';

CREATE FUNCTION upload_json(f files) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('uploadId', (f).upload_id, 'name', (f).name, 'mediaType', (f).media_type, 'sizeBytes', (f).size, 'sha256', (f).sha256);

-- Called before a file's bytes are stored, and again with their sha256 after. Replies with the upload if there
-- already is one at this index, for the caller to compare.
CREATE FUNCTION do_upload(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE f files := jsonb_populate_record(NULL::files, c); t turns; earlier files;
BEGIN
    SELECT * INTO t FROM turns WHERE (account_id, id) = (a.id, f.turn_id);
    t := unless_expired(a, t);
    SELECT * INTO earlier FROM files
    WHERE (account_id, session_id, turn_id, upload_id) = (a.id, t.session_id, t.id, f.upload_id) AND state IN ('uploaded', 'kept');
    IF FOUND AND (t.state < 'running' OR earlier.state = 'kept') THEN
        RETURN ok(jsonb_build_object('id', earlier.id, 'upload', upload_json(earlier)));
    ELSIF t.state >= 'running' THEN
        RETURN refuse('invalid_state', format('the turn is %s, so it takes no upload', t.state));
    ELSIF f.sha256 IS NULL THEN
        INSERT INTO files VALUES (a.id, f.id, t.user_id, t.session_id, t.id, f.upload_id, f.index, 'writing', f.writer, f.name, '', 0)
        ON CONFLICT DO NOTHING;
        IF t.state = 'authorized' THEN
            PERFORM save_turn(moved(t, 'uploading'), t.state);
        END IF;
        RETURN ok();
    END IF;
    UPDATE files SET state = 'uploaded', writer = NULL, media_type = f.media_type, size = f.size, sha256 = f.sha256
    WHERE (account_id, id) = (a.id, f.id) AND state = 'writing' RETURNING * INTO f;
    IF NOT FOUND THEN
        RETURN refuse('unavailable', 'the upload was interrupted; send it again');
    END IF;
    RETURN ok(jsonb_build_object('id', f.id, 'upload', upload_json(f)));
END $$;

-- Makes room for a Vault file before its bytes are stored. Replies whether it fits within `most` bytes.
CREATE FUNCTION do_draft_vault_file(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    f files := jsonb_populate_record(NULL::files, c);
    kept bigint := (SELECT vault_bytes FROM users WHERE (account_id, id) = (a.id, f.user_id));
    coming bigint := (
        SELECT sum(size) FROM files d WHERE user_id = f.user_id AND upload_id IS NULL AND state = 'writing' AND id <> f.id
          AND EXISTS (SELECT FROM live_replicas r WHERE r.id = d.writer));
BEGIN
    IF kept + coalesce(coming, 0) + f.size > (c->'most')::numeric THEN
        RETURN ok('false');
    END IF;
    INSERT INTO files VALUES (a.id, f.id, f.user_id, f.session_id, f.turn_id, NULL, NULL, 'writing', f.writer, f.name, f.media_type, f.size)
    ON CONFLICT DO NOTHING;
    RETURN ok('true');
END $$;

CREATE FUNCTION keep_in_vault(account uuid, who uuid, ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH kept AS (UPDATE files SET state = 'kept', writer = NULL WHERE account_id = account AND id = ANY (ids) RETURNING size)
    UPDATE users SET vault_bytes = vault_bytes + (SELECT coalesce(sum(size), 0) FROM kept) WHERE (account_id, id) = (account, who);
END $$;

-- Leaves kept files of this user to the sweep, and gives their room in the Vault back.
CREATE FUNCTION discard_files(account uuid, who uuid, ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        UPDATE files SET state = 'discarded' WHERE account_id = account AND id = ANY (ids) AND state = 'kept' RETURNING upload_id, size
    )
    UPDATE users SET vault_bytes = vault_bytes - (SELECT coalesce(sum(size), 0) FROM gone WHERE upload_id IS NULL)
    WHERE (account_id, id) = (account, who);
END $$;

CREATE FUNCTION do_delete_vault_file(a accounts, c jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE f files; claim uuid := c->>'claim';
BEGIN
    SELECT * INTO f FROM files WHERE (account_id, id) = (a.id, (c->>'id')::uuid);
    IF f.writer = claim THEN
        RETURN ok();
    ELSIF (f.user_id = (c->>'user')::uuid AND f.upload_id IS NULL AND f.state = 'kept') IS NOT TRUE THEN
        RETURN refuse('not_found', 'no such file');
    END IF;
    PERFORM discard_files(a.id, f.user_id, ARRAY[f.id]);
    UPDATE files SET writer = claim WHERE (account_id, id) = (a.id, f.id);
    RETURN ok();
END $$;
