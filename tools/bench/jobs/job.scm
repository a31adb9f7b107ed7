;; guile job.scm SLOTS REQUESTS [timed]: see libgc_programs.py.
(use-modules (ice-9 format))

(define (tree depth)
  (if (= depth 0) (cons #f #f) (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (size node)
  (if (car node) (+ 1 (size (car node)) (size (cdr node))) 1))

(define (record number)
  (vector (string-append "record " (number->string number)) (* number 0.5) (tree 7)))

(define (serve table names number)
  (let* ((slot (modulo (* number 7919) (vector-length table)))
         (old (vector-ref table slot))
         (words (map (lambda (n) (number->string (+ n number))) (iota 20))))
    (vector-set! table slot (record number))
    (hash-set! names (number->string (modulo number 5000)) words)
    (+ (size (tree 9)) (size (vector-ref old 2)) (string-length (string-join words)))))

(define (records slots)
  (do ((table (make-vector slots)) (slot 0 (+ slot 1)))
      ((= slot slots) table)
    (vector-set! table slot (record slot))))

(define (seconds ticks) (/ ticks 1.0 internal-time-units-per-second))

(define (main slots requests timed?)
  (let ((table (records slots))
        (names (make-hash-table))
        (start (get-internal-real-time)))
    (let loop ((number 0) (total 0) (last start) (longest 0))
      (cond ((< number requests)
             (let* ((sum (+ total (serve table names number)))
                    (now (get-internal-real-time)))
               (loop (+ number 1) sum now (max longest (- now last)))))
            (timed? (format #t "{\"seconds\": ~f, \"longest_ms\": ~f}~%"
                            (seconds (- last start)) (* 1000 (seconds longest))))
            (else (format #t "~a ~a~%" total (hash-count (const #t) names)))))))

(let ((arguments (cdr (command-line))))
  (main (string->number (car arguments)) (string->number (cadr arguments))
        (pair? (cddr arguments))))
