;; The inner loop of csv-simple-rows.ts. It shares the memory of structural-index.wat, which has marked the text.
(module
  (import "stops" "memory" (memory 3))

  ;; Where things are. The text is at 0.
  (global $marks i32 (i32.const 0x10000))
  ;; Given: for each byte 1 if it may start a formula, and for each field the number of its column.
  (global $formula_starts (export "formulaStarts") i32 (i32.const 0x12000))
  (global $field_columns (export "fieldColumns") i32 (i32.const 0x13000))
  ;; For each cell of the current row, its span.
  (global $spans i32 (i32.const 0x18000))
  ;; The result: an entry of a chunk's index for each row, and the start of the first row that was left.
  (global $entries (export "entries") i32 (i32.const 0x20000))
  (global $next (export "next") (mut i32) (i32.const 0))

  ;; Whether the text is a minus, and then only digits and points.
  (func $is_negative_number (param $at i32) (param $to i32) (result i32)
    (local $byte i32)
    (if (i32.ne (i32.load8_u (local.get $at)) (i32.const 45)) (then (return (i32.const 0))))
    (loop $bytes
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (if (i32.eq (local.get $at) (local.get $to)) (then (return (i32.const 1))))
      (local.set $byte (i32.load8_u (local.get $at)))
      (br_if $bytes
        (i32.or (i32.eq (local.get $byte) (i32.const 46)) (i32.le_u (i32.sub (local.get $byte) (i32.const 48)) (i32.const 9)))))
    (i32.const 0))

  ;; Indexes up to $most rows from $start on, and returns how many. The text ends in a line feed at $length.
  ;; $base is where it lies in the chunk's bytes.
  (func (export "index")
    (param $start i32) (param $length i32) (param $base i32) (param $most i32)
    (param $separator i32) (param $quote i32) (param $columns i32) (param $fields i32) (param $header_length i32)
    (result i32)
    (local $word i32) (local $bits i64) (local $stop i32) (local $byte i32) (local $quotes i32)
    (local $from i32) (local $to i32) (local $column i32) (local $is_plain i32)
    (local $rows i32) (local $entry i32) (local $field i32)
    (local.set $entry (global.get $entries))
    ;; $bits has the stops that are still to come among the 64 bytes from $word on.
    (local.set $word (i32.and (local.get $start) (i32.const -64)))
    (local.set $bits
      (i64.and
        (i64.load (i32.add (global.get $marks) (i32.shr_u (local.get $word) (i32.const 3))))
        (i64.shl (i64.const -1) (i64.extend_i32_u (local.get $start)))))
    (block $leave
      (loop $rows
        (br_if $leave (i32.or (i32.eq (local.get $start) (local.get $length)) (i32.eq (local.get $rows) (local.get $most))))
        (local.set $is_plain (i32.const 1))
        (local.set $column (i32.const 0))
        (local.set $from (local.get $start))
        (loop $cells
          ;; Finds the stop after the cell. $quotes counts the quotes that were passed.
          (local.set $quotes (i32.const 0))
          (loop $stops
            (if (i64.eqz (local.get $bits))
              (then
                (local.set $word (i32.add (local.get $word) (i32.const 64)))
                (local.set $bits (i64.load (i32.add (global.get $marks) (i32.shr_u (local.get $word) (i32.const 3)))))
                (br $stops)))
            (local.set $stop (i32.add (local.get $word) (i32.wrap_i64 (i64.ctz (local.get $bits)))))
            (local.set $bits (i64.and (local.get $bits) (i64.sub (local.get $bits) (i64.const 1))))
            (local.set $byte (i32.load8_u (local.get $stop)))
            (if (i32.eq (local.get $quotes) (i32.const 1))
              (then
                (br_if $leave (i32.eq (local.get $byte) (i32.const 10)))
                (local.set $to (local.get $stop))
                (local.set $quotes (i32.add (local.get $quotes) (i32.eq (local.get $byte) (local.get $quote))))
                (br $stops)))
            (if (i32.eq (local.get $byte) (local.get $quote))
              (then
                (br_if $leave (i32.ne (local.get $stop) (local.get $from)))
                (br_if $leave (local.get $quotes))
                (local.set $from (i32.add (local.get $from) (i32.const 1)))
                (local.set $quotes (i32.const 1))
                (br $stops))))
          (if (local.get $quotes)
            (then (br_if $leave (i32.ne (local.get $stop) (i32.add (local.get $to) (i32.const 1)))))
            (else (local.set $to (local.get $stop))))
          (if (i32.load8_u (i32.add (global.get $formula_starts) (i32.load8_u (local.get $from))))
            (then
              ;; A blank row starts so, and so does a byte order mark.
              (br_if $leave (i32.and (i32.eqz (local.get $column)) (i32.ne (i32.load8_u (local.get $from)) (i32.const 45))))
              (if (i32.ne (local.get $from) (local.get $to))
                (then (local.set $is_plain (i32.and (local.get $is_plain) (call $is_negative_number (local.get $from) (local.get $to))))))))
          (i32.store (i32.add (global.get $spans) (i32.shl (local.get $column) (i32.const 2)))
            (i32.or
              (i32.shl (i32.sub (local.get $from) (local.get $start)) (i32.const 15))
              (i32.sub (local.get $to) (local.get $start))))
          (local.set $from (i32.add (local.get $stop) (i32.const 1)))
          (local.set $column (i32.add (local.get $column) (i32.const 1)))
          (if (i32.lt_u (local.get $column) (local.get $columns))
            (then
              (br_if $cells (i32.eq (local.get $byte) (local.get $separator)))
              (br $leave))))
        ;; A line feed that follows a carriage return is the next stop, but may be in the next word.
        (if (i32.eq (local.get $byte) (i32.const 13))
          (then
            (if (i64.eqz (local.get $bits))
              (then
                (local.set $word (i32.add (local.get $word) (i32.const 64)))
                (local.set $bits (i64.load (i32.add (global.get $marks) (i32.shr_u (local.get $word) (i32.const 3)))))))
            (local.set $bits (i64.and (local.get $bits) (i64.sub (local.get $bits) (i64.const 1))))
            (local.set $byte (i32.load8_u (local.get $from)))
            (local.set $from (i32.add (local.get $from) (i32.const 1)))))
        (br_if $leave (i32.ne (local.get $byte) (i32.const 10)))
        ;; From here on $to is the row's length. A row whose first cell is empty may be blank.
        (local.set $to (i32.sub (local.get $stop) (local.get $start)))
        (br_if $leave (i32.or (i32.eq (local.get $to) (local.get $header_length)) (i32.ge_u (local.get $to) (i32.const 0x8000))))
        (br_if $leave
          (i32.eq (i32.shr_u (i32.load (global.get $spans)) (i32.const 15)) (i32.and (i32.load (global.get $spans)) (i32.const 0x7fff))))
        (i32.store (local.get $entry) (i32.add (local.get $base) (local.get $start)))
        (i32.store offset=4 (local.get $entry) (i32.or (i32.shl (local.get $to) (i32.const 1)) (local.get $is_plain)))
        (local.set $entry (i32.add (local.get $entry) (i32.const 8)))
        (local.set $field (i32.const 0))
        (loop $fields
          (if (i32.lt_u (local.get $field) (local.get $fields))
            (then
              (local.set $column (i32.load (i32.add (global.get $field_columns) (i32.shl (local.get $field) (i32.const 2)))))
              (i32.store (local.get $entry) (i32.load (i32.add (global.get $spans) (i32.shl (local.get $column) (i32.const 2)))))
              (local.set $entry (i32.add (local.get $entry) (i32.const 4)))
              (local.set $field (i32.add (local.get $field) (i32.const 1)))
              (br $fields))))
        (local.set $rows (i32.add (local.get $rows) (i32.const 1)))
        (local.set $start (local.get $from))
        (br $rows)))
    (global.set $next (local.get $start))
    (local.get $rows)))
