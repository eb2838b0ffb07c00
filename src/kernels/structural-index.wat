;; The inner loop of structural-index.ts. The first page of memory takes the text, and the second has a bit for each byte.
(module
  (memory (export "memory") 3 3)

  ;; Sets the bit of each byte that is $a, $b, $c or $d, or is less than $below.
  (func (export "mark")
    (param $length i32)
    (param $a i32) (param $b i32) (param $c i32) (param $d i32) (param $below i32)
    (local $at i32) (local $text v128)
    (loop $sixteen_bytes
      (local.set $text (v128.load (local.get $at)))
      (i32.store16 offset=65536
        (i32.shr_u (local.get $at) (i32.const 3))
        (i8x16.bitmask
          (v128.or
            (v128.or
              (v128.or
                (i8x16.eq (local.get $text) (i8x16.splat (local.get $a)))
                (i8x16.eq (local.get $text) (i8x16.splat (local.get $b))))
              (v128.or
                (i8x16.eq (local.get $text) (i8x16.splat (local.get $c)))
                (i8x16.eq (local.get $text) (i8x16.splat (local.get $d)))))
            (i8x16.lt_u (local.get $text) (i8x16.splat (local.get $below))))))
      (local.set $at (i32.add (local.get $at) (i32.const 16)))
      (br_if $sixteen_bytes (i32.lt_u (local.get $at) (local.get $length))))))
