;; ecl --shell job.lisp -- SLOTS REQUESTS [timed]: see libgc_programs.py.
(defun tree (depth)
  (declare (fixnum depth))
  (if (= depth 0) (cons nil nil) (cons (tree (- depth 1)) (tree (- depth 1)))))

(defun size (node)
  (if (car node) (+ 1 (size (car node)) (size (cdr node))) 1))

(defun record (number)
  (vector (format nil "record ~d" number) (* number 0.5d0) (tree 7)))

(defun serve (table names number)
  (let* ((slot (mod (* number 7919) (length table)))
         (old (aref table slot))
         (words (loop for n below 20 collect (princ-to-string (+ n number)))))
    (setf (aref table slot) (record number))
    (setf (gethash (princ-to-string (mod number 5000)) names) words)
    (+ (size (tree 9)) (size (aref old 2)) (length (apply #'concatenate 'string words)))))

(defun seconds (ticks) (/ ticks 1d0 internal-time-units-per-second))

(defun main (slots requests timed)
  (let* ((table (coerce (loop for number below slots collect (record number)) 'vector))
         (names (make-hash-table :test 'equal))
         (start (get-internal-real-time))
         (last start)
         (longest 0)
         (total 0))
    (dotimes (number requests)
      (incf total (serve table names number))
      (let ((now (get-internal-real-time)))
        (setf longest (max longest (- now last)) last now)))
    (if timed
        (format t "{\"seconds\": ~f, \"longest_ms\": ~f}~%"
                (seconds (- last start)) (* 1000 (seconds longest)))
        (format t "~d ~d~%" total (hash-table-count names)))))

(let ((arguments (cdr (member "--" (ext:command-args) :test #'string=))))
  (main (parse-integer (first arguments)) (parse-integer (second arguments)) (third arguments)))
