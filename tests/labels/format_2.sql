-- A label database of format 2 with scripted answers. Every release must open it: never edit it.
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE answers (
        number INTEGER PRIMARY KEY, person TEXT NOT NULL REFERENCES people,
        task TEXT NOT NULL REFERENCES tasks, purpose TEXT NOT NULL, label TEXT NOT NULL,
        correct INTEGER, answered_at REAL, seconds REAL);
INSERT INTO "answers" VALUES(1,'x','te709daf8b0c3a093','exam','b',0,1728000002.0,2.0);
INSERT INTO "answers" VALUES(2,'u','te709daf8b0c3a093','exam','a',1,1728000004.0,2.0);
INSERT INTO "answers" VALUES(3,'u','t66ad707e74bd3977','labelling','b',NULL,1728000006.0,2.0);
INSERT INTO "answers" VALUES(4,'u','ta29754c09fe97b90','labelling','none',NULL,1728000008.0,2.0);
INSERT INTO "answers" VALUES(5,'u','tf6eb2b91dd05985d','labelling','a|b',NULL,1728000010.0,2.0);
INSERT INTO "answers" VALUES(6,'v','te709daf8b0c3a093','exam','a',1,1728000012.0,2.0);
INSERT INTO "answers" VALUES(7,'v','t66ad707e74bd3977','labelling','b',NULL,1728000014.0,2.0);
INSERT INTO "answers" VALUES(8,'v','ta29754c09fe97b90','labelling','none',NULL,1728000016.0,2.0);
INSERT INTO "answers" VALUES(9,'v','tf6eb2b91dd05985d','labelling','a|b',NULL,1728000018.0,2.0);
INSERT INTO "answers" VALUES(10,'w','te709daf8b0c3a093','exam','a',1,1728000020.0,2.0);
INSERT INTO "answers" VALUES(11,'w','t66ad707e74bd3977','labelling','a',NULL,1728000022.0,2.0);
INSERT INTO "answers" VALUES(12,'w','ta29754c09fe97b90','labelling','none',NULL,1728000024.0,2.0);
INSERT INTO "answers" VALUES(13,'w','tf6eb2b91dd05985d','labelling','a',NULL,1728000026.0,2.0);
CREATE TABLE assignments (
        person TEXT PRIMARY KEY REFERENCES people, token TEXT NOT NULL,
        task TEXT NOT NULL REFERENCES tasks, purpose TEXT NOT NULL, issued_at REAL NOT NULL);
CREATE TABLE gold (
        number INTEGER PRIMARY KEY, task TEXT NOT NULL UNIQUE REFERENCES tasks,
        label TEXT NOT NULL);
INSERT INTO "gold" VALUES(1,'te709daf8b0c3a093','a');
CREATE TABLE people (
        name TEXT PRIMARY KEY, password_hash TEXT, organiser INTEGER NOT NULL DEFAULT 0,
        stage TEXT NOT NULL DEFAULT 'age', age_confirmed_at REAL,
        block TEXT, blocked_until REAL, discarded INTEGER NOT NULL DEFAULT 0);
INSERT INTO "people" VALUES('organiser','0d7499a0aecc10be5cec904d65da2395:3e4d77cfb56ae3d9f669a22f7f709a17d21d041d6dcecc5fb9a6c70d38bc452c',1,'age',NULL,NULL,NULL,0);
INSERT INTO "people" VALUES('u','cd486c4e9f74fe178e0f2f8832dedc71:69874fd57262baa3bee5125b5c49355167c8b390d1ad33d6058706523bea3ed3',0,'labelling',NULL,NULL,NULL,0);
INSERT INTO "people" VALUES('v','e8e4268da2b0b5e7647ddde955e2e2c8:d013f05352d54849f9ff4bbb0bead3388742ac1e8f03df3e141a9be711df8564',0,'labelling',NULL,NULL,NULL,0);
INSERT INTO "people" VALUES('w','c177649f1b784a01c7efc0fb8df1f059:85a6ba28c32e6ce91219adf7ad36ecc595332e5f4c3d7b9bffe3e9681d91eafa',0,'labelling',NULL,NULL,NULL,0);
INSERT INTO "people" VALUES('x','e500fbc36cca1932658e4cd9d93783ee:e4f7460aab68963822b4fcd16123ef15d5ed5f8dd48c97621999eaa017689c87',0,'exam',NULL,'exam',NULL,0);
CREATE TABLE protocol (rule TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "protocol" VALUES('minimum_age','0');
INSERT INTO "protocol" VALUES('training_tasks','0');
INSERT INTO "protocol" VALUES('training_pass','0.5');
INSERT INTO "protocol" VALUES('exam_tasks','1');
INSERT INTO "protocol" VALUES('exam_pass','1');
INSERT INTO "protocol" VALUES('honeypot_share','0');
INSERT INTO "protocol" VALUES('min_seconds','1.0');
INSERT INTO "protocol" VALUES('block_days','14.0');
INSERT INTO "protocol" VALUES('daily_limit','200');
INSERT INTO "protocol" VALUES('method','"overlap"');
INSERT INTO "protocol" VALUES('min_overlap','3');
INSERT INTO "protocol" VALUES('max_overlap','9');
INSERT INTO "protocol" VALUES('agreement','0.7');
INSERT INTO "protocol" VALUES('late_overlap','8');
INSERT INTO "protocol" VALUES('late_agreement','0.6');
INSERT INTO "protocol" VALUES('question_overlap','3');
INSERT INTO "protocol" VALUES('queue','"audit"');
CREATE TABLE rulings (task TEXT PRIMARY KEY REFERENCES tasks, label TEXT NOT NULL);
INSERT INTO "rulings" VALUES('tf6eb2b91dd05985d','a|b');
CREATE TABLE tasks (
        id TEXT PRIMARY KEY, image TEXT NOT NULL, case_id TEXT NOT NULL, reading TEXT,
        readable INTEGER NOT NULL DEFAULT 1, position INTEGER, due INTEGER, label TEXT);
INSERT INTO "tasks" VALUES('te709daf8b0c3a093','4e7f00c2f40e3964','w0',NULL,1,0,0,'a');
INSERT INTO "tasks" VALUES('t66ad707e74bd3977','f73ca28ec1413ee3','w1',NULL,1,1,1,'pending, as the annotators disagree');
INSERT INTO "tasks" VALUES('tf6eb2b91dd05985d','f23c0edfd10d2e95','w2',NULL,1,3,0,'a|b');
INSERT INTO "tasks" VALUES('ta29754c09fe97b90','e2fe85a59c360cdb','w3',NULL,1,2,0,'none');
CREATE INDEX queue ON tasks (position) WHERE due > 0;
CREATE UNIQUE INDEX one_answer_each ON answers (task, person) WHERE purpose = 'labelling';
CREATE INDEX answers_by_person ON answers (person, answered_at);
CREATE INDEX answers_by_task ON answers (task, person);
COMMIT;
