-- A supervisor.db of format 1, which every later release must open whole.
BEGIN TRANSACTION;
CREATE TABLE bindings (session, worker, project, bound_at, released_at);
INSERT INTO "bindings" VALUES('codex:01a2add1-44cd-7000-8000-000000000000','aa60af5f-w2','aa60af5f','2026-12-25T21:04:04.078Z','2026-12-25T21:04:05.650Z');
INSERT INTO "bindings" VALUES('codex:01a2add1-44fc-7000-8000-000000000000','aa60af5f-w1','aa60af5f','2026-12-25T21:04:04.925Z','2026-12-25T21:04:05.650Z');
CREATE TABLE checkpoints (
        id TEXT PRIMARY KEY, project, number, task, worker, attempt, state, summary, place, base,
        head, changes, onto, merged, tests, test_output, reviewer, feedback, created_at,
        UNIQUE (project, number), UNIQUE (task, attempt)
    );
INSERT INTO "checkpoints" VALUES('aa60af5f-c1','aa60af5f',1,'aa60af5f-t1','aa60af5f-w2',1,'approved','','branch','8f5f3fc98f6d5d7f8dfa5107feb9d420edf867c4','b1e3517810a0191e6f36c8bba9cce4ad40027d0f','1 file changed, 1 insertion(+)','8f5f3fc98f6d5d7f8dfa5107feb9d420edf867c4','d762a009ed6947cab6c372a7be48293a92fc7b8b','passed','','supervisor',NULL,'2026-12-25T21:04:04.099Z');
INSERT INTO "checkpoints" VALUES('aa60af5f-c2','aa60af5f',2,'aa60af5f-t2','aa60af5f-w1',1,'approved','','branch','d762a009ed6947cab6c372a7be48293a92fc7b8b','00c536f80f08856f8091567409522060edcda5b9','1 file changed, 1 insertion(+)','d762a009ed6947cab6c372a7be48293a92fc7b8b','e1718e7f45e4a0a47090a6dcfe76320a6a283d9d','passed','','supervisor',NULL,'2026-12-25T21:04:04.950Z');
CREATE TABLE dependents (needed, task, PRIMARY KEY (needed, task)) WITHOUT ROWID;
INSERT INTO "dependents" VALUES('aa60af5f-t1','aa60af5f-t2');
CREATE TABLE messages (id INTEGER PRIMARY KEY, project, at, kind, text, task, worker);
INSERT INTO "messages" VALUES(1,'aa60af5f','2026-12-25T21:04:03.800Z','created','Created shop in /tmp/demo/shop.',NULL,NULL);
INSERT INTO "messages" VALUES(2,'aa60af5f','2026-12-25T21:04:03.800Z','added','t1 added: cart','aa60af5f-t1',NULL);
INSERT INTO "messages" VALUES(3,'aa60af5f','2026-12-25T21:04:03.800Z','added','t2 added: tax (after t1)','aa60af5f-t2',NULL);
INSERT INTO "messages" VALUES(4,'aa60af5f','2026-12-25T21:04:03.802Z','joined','w1 joins: codex, as a process worker.',NULL,'aa60af5f-w1');
INSERT INTO "messages" VALUES(5,'aa60af5f','2026-12-25T21:04:03.809Z','branch','Approved work goes to agentgauge/aa60af5f/integration.',NULL,NULL);
INSERT INTO "messages" VALUES(6,'aa60af5f','2026-12-25T21:04:03.810Z','joined','w2 joins: codex, as a process worker.',NULL,'aa60af5f-w2');
INSERT INTO "messages" VALUES(7,'aa60af5f','2026-12-25T21:04:03.832Z','started','Started.',NULL,NULL);
INSERT INTO "messages" VALUES(8,'aa60af5f','2026-12-25T21:04:03.840Z','claimed','t1 goes to w2 (codex).','aa60af5f-t1','aa60af5f-w2');
INSERT INTO "messages" VALUES(9,'aa60af5f','2026-12-25T21:04:04.099Z','reported','t1 is reported done, as c1: 1 file changed, 1 insertion(+).','aa60af5f-t1','aa60af5f-w2');
INSERT INTO "messages" VALUES(10,'aa60af5f','2026-12-25T21:04:04.495Z','tested','c1: the tests passed.',NULL,NULL);
INSERT INTO "messages" VALUES(11,'aa60af5f','2026-12-25T21:04:04.505Z','approved','t1 is completed: the supervisor approved c1.','aa60af5f-t1','aa60af5f-w2');
INSERT INTO "messages" VALUES(12,'aa60af5f','2026-12-25T21:04:04.645Z','claimed','t2 goes to w1 (codex).','aa60af5f-t2','aa60af5f-w1');
INSERT INTO "messages" VALUES(13,'aa60af5f','2026-12-25T21:04:04.950Z','reported','t2 is reported done, as c2: 1 file changed, 1 insertion(+).','aa60af5f-t2','aa60af5f-w1');
INSERT INTO "messages" VALUES(14,'aa60af5f','2026-12-25T21:04:05.297Z','tested','c2: the tests passed.',NULL,NULL);
INSERT INTO "messages" VALUES(15,'aa60af5f','2026-12-25T21:04:05.307Z','approved','t2 is completed: the supervisor approved c2.','aa60af5f-t2','aa60af5f-w1');
INSERT INTO "messages" VALUES(16,'aa60af5f','2026-12-25T21:04:05.646Z','confirmed','Completion is confirmed.',NULL,NULL);
INSERT INTO "messages" VALUES(17,'aa60af5f','2026-12-25T21:04:05.650Z','left','w1 is no longer needed.',NULL,'aa60af5f-w1');
INSERT INTO "messages" VALUES(18,'aa60af5f','2026-12-25T21:04:05.650Z','left','w2 is no longer needed.',NULL,'aa60af5f-w2');
INSERT INTO "messages" VALUES(19,'aa60af5f','2026-12-25T21:04:05.650Z','completed','The project is complete. Take its work with `git merge agentgauge/aa60af5f/integration`.',NULL,NULL);
CREATE TABLE projects (
        id TEXT PRIMARY KEY, name, description, folder, state, review, agent, max_workers,
        test_command, no_tests, plans, running, branch, confirmed, created_at
    );
INSERT INTO "projects" VALUES('aa60af5f','shop','A shop','/tmp/demo/shop','completed','auto',NULL,2,'true',0,0,0,'agentgauge/aa60af5f/integration','e1718e7f45e4a0a47090a6dcfe76320a6a283d9d','2026-12-25T21:04:03.800Z');
CREATE TABLE tasks (
        id TEXT PRIMARY KEY, project, number, subject, description, priority, dependencies, state,
        queued, waits_for, not_before, attempt, failures, worker, lease_until, reason, note,
        session, tokens, branch, base, UNIQUE (project, number)
    );
INSERT INTO "tasks" VALUES('aa60af5f-t1','aa60af5f',1,'cart','run: echo cart > cart',5,X'5B5D','completed',0,0,NULL,1,0,'aa60af5f-w2',NULL,NULL,NULL,'codex:01a2add1-44cd-7000-8000-000000000000',0,'agentgauge/aa60af5f/t1-cart',NULL);
INSERT INTO "tasks" VALUES('aa60af5f-t2','aa60af5f',2,'tax','run: echo tax > tax',5,X'5B2261613630616635662D7431225D','completed',0,0,NULL,1,0,'aa60af5f-w1',NULL,NULL,NULL,'codex:01a2add1-44fc-7000-8000-000000000000',0,'agentgauge/aa60af5f/t2-tax',NULL);
CREATE TABLE test_runs (project, revision, command, passed, output);
INSERT INTO "test_runs" VALUES('aa60af5f','d762a009ed6947cab6c372a7be48293a92fc7b8b','true',1,'');
INSERT INTO "test_runs" VALUES('aa60af5f','e1718e7f45e4a0a47090a6dcfe76320a6a283d9d','true',1,'');
CREATE TABLE workers (
        id TEXT PRIMARY KEY, project, number, kind, agent, state, host, task, session, gauge,
        seen_at, UNIQUE (project, number)
    );
INSERT INTO "workers" VALUES('aa60af5f-w1','aa60af5f',1,'process','codex','ended',NULL,NULL,'codex:01a2add1-44fc-7000-8000-000000000000',NULL,'2026-12-25T21:04:04.949Z');
INSERT INTO "workers" VALUES('aa60af5f-w2','aa60af5f',2,'process','codex','ended',NULL,NULL,'codex:01a2add1-44cd-7000-8000-000000000000',NULL,'2026-12-25T21:04:04.098Z');
CREATE INDEX task_queue ON tasks (project, priority, number) WHERE queued AND waits_for = 0;
CREATE INDEX tasks_by_state ON tasks (project, state);
CREATE INDEX tasks_by_worker ON tasks (worker, state) WHERE worker IS NOT NULL;
CREATE INDEX checkpoints_by_state ON checkpoints (project, state);
CREATE INDEX bindings_by_session ON bindings (session);
CREATE UNIQUE INDEX one_session_for_a_worker ON bindings (worker) WHERE released_at IS NULL;
CREATE INDEX test_runs_by_revision ON test_runs (revision);
CREATE INDEX messages_by_project ON messages (project);
CREATE TRIGGER messages_stay BEFORE DELETE ON messages
        BEGIN SELECT raise(ABORT, 'messages are append-only'); END;
CREATE TRIGGER messages_hold BEFORE UPDATE ON messages
        BEGIN SELECT raise(ABORT, 'messages are append-only'); END;
COMMIT;
PRAGMA application_id = 1634169717;
PRAGMA user_version = 1;
